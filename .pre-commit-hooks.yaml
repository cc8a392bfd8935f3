# It runs the installed command, since a review also needs the user's agent CLIs and their logins.
- id: consilium
  name: Consilium review
  description: Several AI models review the staged change. Needs the consilium command on PATH.
  entry: consilium hooks run
  language: system
  # One review of the whole change, also when it only deletes files.
  pass_filenames: false
  always_run: true
  # Shows the findings that do not block.
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0

# Needs "pre-commit install --hook-type pre-push".
- id: consilium-push
  name: Consilium review of the push
  description: Several AI models review the commits that are about to be pushed. Needs the consilium command on PATH.
  entry: consilium hooks run --push
  language: system
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-push]
  minimum_pre_commit_version: 3.2.0
