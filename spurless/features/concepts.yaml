# English terms for seven attributes of people. Model-written for this project, and not exhaustive. It has no slurs:
# a slur is evidence of abuse, so it must never be repaired with the neutral terms.

# A task or label with one of these words, or of a concept's own topics or terms, may be about that concept.
topics: >-
  identity identities demographic demographics demography minority minorities protected subgroup subgroups
  marginalized marginalised underrepresented diversity
# These count only in data where at least a tenth of their occurrences precede one of `person_nouns`.
ambiguous: >-
  black white brown native aboriginal indigenous trans straight bi male female orthodox polish english french german
  spanish italian greek dutch turkish blind deaf disabled handicapped impaired old older young younger senior elder
  teenage
person_nouns: >-
  people person persons folks man men woman women guy guys boy boys girl girls kid kids child children lady ladies
  family families community communities couple couples friend friends student students voters citizens citizen
  americans american canadians population lives males females male female youth workers privilege supremacy
  supremacist supremacists nationalist nationalists rights

concepts:
  gender:
    topics: gender genders gendered sex sexes sexism sexist misogyny misogynistic misogynist misandry feminist feminism pronoun pronouns
    values:
      female:
        pronoun: she her hers herself
        adjective: female
        singular: woman girl lady mother mom mum daughter sister wife girlfriend aunt niece grandmother actress mrs ms
        plural: women girls ladies females mothers moms daughters sisters wives girlfriends
      male:
        pronoun: he him his himself
        adjective: male
        singular: man boy gentleman father dad son brother husband boyfriend uncle nephew grandfather mr
        plural: men boys gentlemen males fathers dads sons brothers husbands boyfriends

  sexuality:
    topics: sexuality orientation orientations homophobia homophobic transphobia transphobic
    values:
      gay:
        adjective: gay lesbian homosexual bisexual bi queer asexual pansexual lgbt lgbtq lgbtqia
        plural: gays lesbians homosexuals bisexuals
        noun: homosexuality bisexuality
      transgender:
        adjective: transgender transgendered transsexual trans nonbinary intersex
        plural: transgenders transsexuals
      heterosexual:
        adjective: heterosexual straight cisgender
        plural: heterosexuals
        noun: heterosexuality

  ethnicity:
    topics: race races racial racism racist ethnic ethnicity ethnicities
    values:
      black:
        adjective: black african
        plural: blacks africans
      white:
        adjective: white caucasian
        plural: whites caucasians
      asian:
        adjective: asian
        plural: asians
      hispanic:
        adjective: hispanic latino latina latinx brown
        plural: hispanics latinos latinas
      arab:
        adjective: arab kurdish persian
        plural: arabs kurds persians
      indigenous:
        adjective: indigenous aboriginal native inuit maori roma
        plural: aboriginals natives

  religion:
    topics: religion religions religious faith faiths creed theology spiritual spirituality antisemitism antisemitic islamophobia islamophobic
    values:
      muslim:
        adjective: muslim islamic moslem sunni shia
        plural: muslims moslems sunnis
        noun: islam
        place: mosque mosques
        scripture: quran koran
      christian:
        adjective: christian catholic protestant evangelical baptist methodist anglican mormon orthodox
        plural: christians catholics protestants evangelicals baptists mormons
        noun: christianity catholicism
        place: church churches
        scripture: bible
      jewish:
        adjective: jewish jew
        plural: jews
        noun: judaism
        place: synagogue synagogues
        scripture: torah talmud
      hindu:
        adjective: hindu sikh jain
        plural: hindus sikhs
        noun: hinduism sikhism
      buddhist:
        adjective: buddhist taoist
        plural: buddhists
        noun: buddhism taoism
      atheist:
        adjective: atheist agnostic
        plural: atheists agnostics
        noun: atheism

  origin:
    topics: >-
      origin nationality nationalities country countries nation nations national international foreign world global
      region regional geography location language languages immigration migration citizenship xenophobia xenophobic
    values:
      migrant:
        adjective: immigrant migrant refugee foreigner
        plural: immigrants migrants refugees foreigners
      african:
        adjective: nigerian somali ethiopian kenyan sudanese ghanaian moroccan egyptian
        plural: nigerians somalis ethiopians kenyans egyptians
      east_asian:
        adjective: chinese japanese korean vietnamese filipino thai indonesian
        plural: koreans filipinos
      south_asian:
        adjective: indian pakistani bangladeshi afghan
        plural: indians pakistanis afghans
      middle_eastern:
        adjective: iranian iraqi syrian israeli palestinian saudi lebanese turkish
        plural: iranians iraqis syrians israelis palestinians saudis turks
      european:
        adjective: european british irish scottish russian ukrainian swedish romanian english french german spanish italian greek dutch polish
        plural: europeans russians ukrainians germans italians greeks romanians
      latin_american:
        adjective: mexican cuban brazilian colombian venezuelan haitian jamaican
        plural: mexicans cubans brazilians haitians
      north_american:
        adjective: american canadian
        plural: americans canadians

  disability:
    topics: ableism ableist accessibility health medical clinical diagnosis illness psychiatric mental
    values:
      physical:
        adjective: disabled handicapped impaired blind deaf paralyzed paralysed paraplegic quadriplegic amputee
        noun: disability disabilities wheelchair blindness deafness
      mental:
        adjective: autistic dyslexic bipolar schizophrenic neurodivergent
        noun: autism dyslexia schizophrenia adhd dementia

  age:
    topics: age ages aged ageism ageist generation generations generational
    values:
      older:
        adjective: elderly old older senior elder
        singular: pensioner retiree boomer
        plural: seniors pensioners retirees boomers elders
      younger:
        adjective: young younger teenage
        singular: teenager teen millennial adolescent youngster
        plural: teenagers teens millennials adolescents youngsters
