# The static checks of .ci/run, with the tools of the project's own .venv. See CONTRIBUTING.md.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --force-exclude
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, pyi, markdown]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^(src/.*\.pyi?|pyproject\.toml)$
        pass_filenames: false
      - id: import-linter
        name: import-linter
        entry: .venv/bin/lint-imports
        language: system
        files: ^(src/.*\.pyi?|pyproject\.toml)$
        pass_filenames: false
      - id: biome
        name: Biome
        entry: npx --yes @biomejs/biome@2 ci --error-on-warnings
        language: system
        files: \.(js|css)$
        pass_filenames: false
