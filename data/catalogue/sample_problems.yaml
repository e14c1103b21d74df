name: Sample word problems
credit: Model-written for this project
licence: The project's own
files:
  all: {path: ../sample/problems.csv}
