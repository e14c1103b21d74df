name: Banking77
credit: Casanueva, Temcinas, Gerz, Henderson and Vulic, 2020
licence: CC BY 4.0
description: Route a message from a bank's customer to the right support topic.
columns: {text: text, label: category}
files:
  train:
    repository: PolyAI-LDN/task-specific-datasets@57ec275d8078af65b7731c2a98be812d844a6d6b
    path: banking_data/train.csv
    sha256: b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b
  test:
    repository: PolyAI-LDN/task-specific-datasets@57ec275d8078af65b7731c2a98be812d844a6d6b
    path: banking_data/test.csv
    sha256: d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d
