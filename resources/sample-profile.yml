# == sample-presets
- id: siwc-desktop-dsh
  name: siwc-desktop-dsh
- id: preset-coding
  name: '@deepseek-ai/dsh-agent-preset'
  config:
    id: coding
    order: 1
    plugins:
      - id: persona
        name: '@example/persona'
        config:
          prefix: >-
            You are a careful programmer. Read before you edit, keep changes
            small, and run the tests before you report.
      - id: shell
        name: '@example/tool-shell'
        disabled: !!js process.platform === 'win32'
      - id: files
        name: '@example/tool-files'
        config:
          maxBytes: 65536
          ignore:
            - node_modules
            - build
      - id: compaction
        name: cordis:group
        group: true
        isolate:
          compaction: true
          toolResultPruner: true
        config:
          - id: compaction-basic
            name: '@deepseek-ai/dsh-compaction-basic'
            config:
              thresholdRatio: 0.75
              retainRatio: 0.2
              maxTokens: 32768
          - id: command-compact
            name: '@deepseek-ai/dsh-command-compact'
          - id: tool-result-pruner
            name: '@deepseek-ai/dsh-compaction-tool-result-pruner'
            config:
              thresholdChars: 6000
      - id: delegation
        name: cordis:group
        group: true
        config:
          - id: reviewer
            name: '@example/subagent'
            config:
              toolName: review
              readOnly: true
          - id: tester
            name: '@example/subagent'
            config:
              toolName: test
              timeoutMs: 600000
      - id: checklist
        name: '@example/tool-checklist'
- id: preset-writing
  name: '@deepseek-ai/dsh-agent-preset'
  config:
    id: writing
    order: 2
    plugins:
      - id: persona
        name: '@example/persona'
        config:
          prefix: You edit prose for clarity, and keep the author's voice.
      - id: notes
        name: '@example/tool-notes'
        config:
          folder: !!js dshHomePath('notes')
      - id: compaction
        name: cordis:group
        group: true
        isolate:
          compaction: true
        config:
          - id: compaction-basic
            name: '@deepseek-ai/dsh-compaction-basic'
          - id: command-compact
            name: '@deepseek-ai/dsh-command-compact'
      - id: dictionary
        name: '@example/tool-dictionary'
        config:
          languages:
            - en
            - zh
