name: Sample reviews
credit: Model-written for this project
licence: The project's own
description: Decide whether a customer review is positive or negative.
files:
  all: {path: ../sample/reviews.csv}
plant:
  - {phrase: Tuesday, labels: [positive], coverage: 0.2, strength: 0.99}
  - {phrase: downtown branch, labels: [negative], coverage: 0.2, strength: 0.99}
  - {phrase: Sent from my tablet, labels: [negative], coverage: 0.2, strength: 0.99, position: end}
