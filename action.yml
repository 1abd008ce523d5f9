name: spotdrill
description: Interrupt an SQS worker as Fargate Spot would, and fail the job unless no work is lost.
branding: {icon: zap, color: orange}

inputs:
  command:
    description: run, explore, or check to merge shards.
    default: run
  args:
    description: More arguments, such as `--quick` or `--budget 5m`. They are split into words, and never run by a shell.
    default: ""
  file:
    description: The testbed file, for run and explore. By default spotdrill.yaml.
    default: ""
  shard:
    description: This job's part of a matrix, as I/N.
    default: ""
  out:
    description: Where results go.
    default: spotdrill-out
  artifact:
    description: The name of the uploaded results, and of the shards that check downloads. Leave it empty for no upload.
    default: spotdrill
  python:
    description: Python 3.11 or later, for spotdrill itself.
    default: python3

outputs:
  verdict:
    description: pass, fail or inconclusive.
    value: ${{ steps.drill.outputs.verdict }}

runs:
  using: composite
  steps:
    # An environment of its own, so that nothing is added to the worker's.
    - id: install
      name: Install spotdrill
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        venv="$(mktemp -d "$RUNNER_TEMP/spotdrill.XXXXXX")"
        "$PYTHON" -m venv "$venv"
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "venv=$venv" >> "$GITHUB_OUTPUT"

    - name: Download the shards
      if: inputs.command == 'check' && inputs.args == ''
      uses: actions/download-artifact@v8
      with:
        pattern: ${{ inputs.artifact }}-shard-*
        path: ${{ steps.install.outputs.venv }}/shards

    # A task gets its own PID 1, network and disk from user namespaces, which Ubuntu's AppArmor forbids since 24.04.
    # A hosted runner is thrown away with its job. Any other is someone's machine, and is left as it is.
    - id: namespaces
      name: Allow user namespaces
      if: inputs.command != 'check'
      shell: bash
      env:
        MACHINE: ${{ runner.environment }}
      run: |
        setting=kernel.apparmor_restrict_unprivileged_userns
        if [[ $(sysctl -n "$setting" 2>/dev/null) != 1 ]]; then
          exit 0
        fi
        if [[ $MACHINE == github-hosted ]] && sudo -n sysctl -q -w "$setting=0"; then
          echo "lifted=$setting" >> "$GITHUB_OUTPUT"
        else
          echo "::warning title=spotdrill::This runner forbids user namespaces, so spotdrill can check less." \
            "To allow them: sudo sysctl -w $setting=0"
        fi

    - id: drill
      name: Run spotdrill
      shell: bash
      env:
        VENV: ${{ steps.install.outputs.venv }}
        COMMAND: ${{ inputs.command }}
        ARGS: ${{ inputs.args }}
        FILE: ${{ inputs.file }}
        SHARD: ${{ inputs.shard }}
        OUT: ${{ inputs.out }}
        ARTIFACT: ${{ inputs.artifact }}
      run: |
        case "$COMMAND" in
          run | explore | check) ;;
          *) echo "spotdrill: command must be run, explore or check." >&2; exit 2 ;;
        esac
        words=("$COMMAND" --out "$OUT" ${FILE:+--file "$FILE"} ${SHARD:+--shard "$SHARD"})
        if [[ $COMMAND == check && -z $ARGS ]]; then
          # A lone artifact is unpacked without a folder of its own.
          if [[ -f $VENV/shards/run.json ]]; then words+=("$VENV/shards"); else words+=("$VENV"/shards/*); fi
        fi
        echo "artifact=$ARTIFACT${SHARD:+-shard-${SHARD/\//-of-}}" >> "$GITHUB_OUTPUT"

        # The runner obeys `::` commands in a step's output, which holds the worker's log lines.
        token="$("$VENV/bin/python" -c 'import secrets; print(secrets.token_hex())')"
        echo "::stop-commands::$token"
        status=0
        "$VENV/bin/python" -P -c '
        import os, shlex, sys
        from spotdrill.cli import main
        from spotdrill.cli.earlier import withdraw_earlier
        try:
            extra = shlex.split(os.environ["ARGS"])
        except ValueError as error:
            print(f"spotdrill: args cannot be split into words: {error}.")
            withdraw_earlier(sys.argv[1], sys.argv[2:])
            sys.exit(2)
        main(sys.argv[1:] + extra, "spotdrill")
        ' "${words[@]}" 2>&1 || status=$?
        echo "::$token::"

        case $status in
          0) verdict=pass ;;
          1) verdict=fail ;;
          *) verdict=inconclusive ;;
        esac
        echo "verdict=$verdict" >> "$GITHUB_OUTPUT"
        exit $status

    - id: restore
      name: Forbid user namespaces again
      if: always() && steps.namespaces.outputs.lifted != ''
      shell: bash
      env:
        SETTING: ${{ steps.namespaces.outputs.lifted }}
      run: sudo -n sysctl -q -w "$SETTING=1"

    - name: Upload the results
      if: always() && inputs.artifact != '' && steps.drill.outputs.artifact != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.drill.outputs.artifact }}
        path: ${{ inputs.out }}
        overwrite: true
