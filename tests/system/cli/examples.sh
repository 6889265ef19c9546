#!/bin/bash
# Accounts for every block of shell commands in README.md and docs/: it is run here, or by another
# test, or has a reason why it cannot be. test_manual.c starts this in a new folder with a server.
#
# Usage: examples.sh SOURCE_FOLDER BUILD_FOLDER [FLAG_OF_THE_COMPILER...]
# shellcheck disable=SC2016,SC2034,SC2154,SC2317 # the examples use and set variables and functions
set -eEuo pipefail
source=$1 build=$2 compiler_flags=("${@:3}")
micropython=/usr/share/firmware-microbit-micropython/firmware.hex
export PATH=$build:$PATH MCUFARM_URL=unix:$PWD/farm.sock
# shellcheck source=/dev/null
. "$source/tests/system/cli/examples_support.sh"

page_README() {
    cannot_run 'deploy/quickstart' 'it installs packages, and runs these tests'
    app stm32f4_discovery
    example 'build/mcufarm boards'
    printed nrf52840_dk 'Hello from' 'MicroPython'
    run_by tests/system/mistakes/test_readme.c '$ make -s'
}

page_access() {
    app nrf52840_dk
    example 'id=$(mcufarm session create' 'my-agent' 'mcufarm session run'
    printed 'Hello from'
    example 'openssl req' 'DNS:farm.example.org' 'IP:127.0.0.1'
    example 'mcufarm serve' '0.0.0.0:7443' '127.0.0.1:0' \
        'farm.example.org:7443' '127.0.0.1:$(background_port)' \
        'MCUFARM_TOKEN=mcufarm_...' 'MCUFARM_TOKEN=$(grep ^mcufarm_ printed)'
    printed 'Hello from'
}

page_attempts() { run_by tests/system/cli/test_manual.c; }

page_cli() {
    app stm32f4_discovery
    example 'mcufarm run app.elf'
    printed 'Hello from'
    example 'mcufarm serve'
    test "$(grep -ac '^42' printed)" = 3
    example 'mcufarm call run'
    printed 'x\r\n7\r\n'
    app nrf52840_dk
    example 'id=$(mcufarm session create app.elf'
    example 'mcufarm run /usr/share'
    printed '>>> '
    # The build has run this make, with another folder for its output.
    example 'make -C boards/examples' 'make -C boards/examples' ''
    printed 42
}

page_debugging() { run_by tests/system/cli/test_manual.c; }

page_export() {
    cannot_run 'cmake --build' 'it adds fixtures to the source tree'
    app nrf52840_dk
    snapshot=$(mcufarm session snapshot "$(mcufarm session create app.elf --board nrf52840_dk)")
    in_background mcufarm serve --listen unix:other.sock --data other
    example 'mcufarm snapshot export' /run/other.sock other.sock \
        'mcufarm run' 'MCUFARM_URL= mcufarm run'
    printed ses_ 'Hello from'
}

page_fuzzing() { run_by tests/system/cli/test_manual.c; }

page_fuzzing-the-farm() {
    cannot_run 'tests/fuzz/run' 'it makes a build of its own, and takes minutes'
}

page_gdb() {
    app stm32f4_discovery
    example 'mcufarm gdb' 'mcufarm gdb' 'mcufarm gdb --port 0' ':3333' ":'\$(background_port)'"
    printed 'Breakpoint 1, main'
}

page_http() {
    example 'mcufarm serve' 'http 127.0.0.1:8080' 'http 127.0.0.1:0' ':8080' ':$(background_port)' \
        'make -C boards/examples && cd' 'ls'
    curl -qfsS --noproxy '*' -H "Authorization: Bearer $MCUFARM_TOKEN" -d '' "$FARM/v1/health" >printed
    printed '"ok"'
    run_by tests/system/http/test_verbs.py
}

page_images() {
    cp build/examples/stm32f4_discovery.elf firmware.elf
    cp build/examples/nrf52840_dk.elf application.elf
    echo 'in the place of a bootloader' >bootloader.bin
    arm-none-eabi-objcopy -I binary -O ihex --change-addresses 0xf8000 bootloader.bin bootloader.hex
    example 'mcufarm run firmware.elf'
    test "$(grep -ac 'Hello from' printed)" = 2
}

page_library() {
    cp "$source/tests/system/library/example.c" .
    unset MCUFARM_URL
    cc() { command cc "${compiler_flags[@]}" "$@"; }
    example 'cc example.c'
    printed 42
}

page_operating() {
    example 'mcufarm doctor' '[--data DIR] [--config FILE] [--json]' '--data . --json'
    printed can_run
    example 'mcufarm usage'
    grep -q cpu_ns usage-*.json
    example 'mcufarm metrics'
    grep -q '^mcufarm_' mcufarm.prom
    awk '/process_cpu/ { exit 1 }' mcufarm.prom
}

page_performance() {
    cannot_run 'tests/bench/run' 'benchmarks make a build of their own, and take minutes'
}

page_protocol() {
    cannot_run 'mcufarm serve (' 'it is a synopsis'
    id=$(mcufarm session create $micropython --board microbit)
    example 'mcufarm call run'
    printed '"matched"'

    app stm32f4_discovery
    text_of '{"type": "bme280"' >part.json
    text_of '[{"at_ns"' >stimuli.json
    mcufarm run app.elf --board stm32f4_discovery --part part.json --part tmp102 \
        --stimuli stimuli.json >printed 2>&1
}

page_python() {
    cannot_run 'python3 -m venv' 'tests/system/python/run installs it so, with no package index'
}

page_scenarios() { run_by tests/system/cli/test_manual.c; }

page_sessions() {
    app microbit
    example 'mcufarm session create'
    printed ses_
}

page_snapshots() {
    cannot_run 'cmake --build' 'it adds fixtures to the source tree'
}

page_store() {
    in_background mcufarm serve --listen unix:own.sock --data .
    export MCUFARM_URL=unix:own.sock
    mcufarm call put_image '{"data": "a2VwdA==", "name": "kept"}'
    id=$(mcufarm call put_image '{"data": "bG9zdA==", "name": "lost"}' | grep -o 'sha256:[0-9a-f]*')
    stop_background
    blob=$(echo blobs/*"${id#sha256:}")
    echo damage >"$blob"
    example '# List the damaged blobs' "'T'" "'local'" "'ID'" "'$id'"
    test "$(grep '^blobs/' printed)" = "$blob"
    in_background mcufarm serve --listen unix:own.sock --data .
    test "$(mcufarm call list_images | grep -o 'kept\|lost')" = kept
}

page_testing() {
    cannot_run 'cmake -S . -B build' 'it builds these tests'
    cannot_run 'build-tests/' 'it is the test cpu_random, made to last minutes'
    cannot_run 'build-sanitize/' 'it is the test device_traffic, made to last minutes'
}

page_mcp() { run_by tests/system/mcp/test_docs.js; }
page_tracing() { run_by tests/system/cli/test_manual.c; }
page_wiring() { run_by tests/system/cli/test_manual.c; }

check_pages "$source/README.md" "$source"/docs/*.md
