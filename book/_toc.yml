format: jb-book
root: index
parts:
  - chapters:
      - file: ledger
  - caption: Resilient modulus
    chapters:
      - file: modulus/index
      - file: modulus/data
      - file: modulus/networks
      - file: modulus/comparison
      - file: modulus/ablation
      - file: modulus/sensitivity
  - caption: Compressive strength
    chapters:
      - file: strength/index
      - file: strength/recovery
      - file: strength/data
      - file: strength/forest
      - file: strength/comparison
      - file: strength/ablation
      - file: strength/sensitivity
      - file: strength/selection
  - caption: Beyond the papers
    chapters:
      - file: beyond/audit
      - file: beyond/repair
      - file: beyond/replication
      - file: optimizers/comparison
      - file: beyond/predictor
  - caption: In practice
    chapters:
      - file: practice/trial-mixes
      - file: practice/modulus-test
  - caption: Lessons
    chapters:
      - file: teaching
      - file: methods/1-materials
      - file: methods/2-elm
      - file: methods/3-swarm
      - file: methods/4-forests
      - file: methods/5-firefly
      - file: methods/6-judging
      - file: methods/7-interpreting
      - file: methods/8-uncertainty
      - file: methods/own-model
      - file: methods/assignment
  - caption: Your own data
    chapters:
      - file: manual/own-data
      - file: study/tutorial
      - file: manual/report
      - file: manual/predictor
  - caption: A worked report
    chapters:
      - file: worked-report
      - file: study/data
      - file: study/models
      - file: study/explanation
      - file: study/prediction
  - caption: Reference
    chapters:
      - file: manual/commands
      - file: manual/api
      - file: manual/performance
      - file: manual/limits
      - file: manual/contributing
      - file: glossary
      - file: bibliography
      - file: record
