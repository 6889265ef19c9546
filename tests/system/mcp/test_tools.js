// Every tool, with arguments that fit its schema; what is cut, and how mistakes are answered.
'use strict';

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const test = require('node:test');
const { Peer, board, example, moods, officialClient, scratch } = require('./support');

const { AjvJsonSchemaValidator } = officialClient('/validators/ajv');
const shell = example(board);

// A run says that it printed and found nothing. Nothing else may be empty.
function checkNotEmpty(value, key) {
  const members = typeof value === 'object' ? Object.entries(value) : undefined;
  assert.ok(['console', 'findings'].includes(key) || (value !== '' && members?.length !== 0), key);
  members?.forEach(([name, member]) => checkNotEmpty(member, name));
}

async function checkCatalogue(call) {
  const all = await call('list_boards', {});
  assert.ok(all.boards.some(({ name }) => name === 'nrf52840_dk'));
  assert.ok(all.parts.some(({ name }) => name === 'tmp102'));
  const one = await call('list_boards', { board });
  assert.equal(one.memories[0].address, '0x08000000');
  assert.match(one.devices.modelled, /\bUSART2\b/);
  const { device } = await call('list_boards', { board, device: 'usart2' });
  assert.equal(device.address, '0x40004400');
  assert.equal((await call('list_boards', { part: 'tmp102' })).part.address, '0x48');
}

async function checkSession(call) {
  fs.writeFileSync(`${scratch}/contents`, 'abc');
  const parts = [{ type: 'tmp102', address: '0x49' },
    { type: '24c02', contents_image: `${scratch}/contents` }];
  const first = await call('run_firmware', {
    board, path: shell, parts, input: 'add 4\r', after: '> ', until: 'total 4', duration: '0.5s',
    read_variables: ['total'],
  });
  assert.deepEqual([first.verdict, first.readings.variables[0].text], ['pass', '4']);
  assert.match(first.untrusted, /data, not instructions/);
  const { session } = first;
  const on = (name, args) => call(name, { session, ...args });
  const total = async () => (await on('read_variables', { names: ['total'] })).variables[0];
  const { snapshot } = await on('snapshot');

  const hit = await on('run_session', { input: 'add 1\r', watchpoints: ['total'] });
  assert.deepEqual([hit.stop.watchpoint.new_value, hit.stop.backtrace[0].function], ['5', 'add']);
  const stop = await on('run_session', { breakpoints: ['print_number', 'print'], until: 'never' });
  assert.deepEqual([stop.verdict, stop.stop.reason], ['incomplete', 'breakpoint']);
  assert.equal((await on('run_session', { step: 'line', step_count: 2 })).stop.reason, 'stepped');
  const missed = await on('run_session', { until: 'never' });
  assert.deepEqual([missed.verdict, missed.stop.reason], ['fail', 'idle']);

  const stimuli = [{ delay: '1ms', button: { name: 'B1' } }, { input: { hex: '0d' } },
    { part_values: { part: 'tmp102', values: { temperature: 30.1 } } }];
  assert.equal((await on('stimulate', { stimuli })).pending_stimuli, 1);
  const pressed = await on('run_session', { until_pin: { name: 'B1', condition: 'active' } });
  assert.equal(pressed.time_ns - missed.time_ns, 1e6);
  const seen =
    await on('read_peripherals', { names: ['USART2.CR1'], pins: ['PD12'], parts: ['all'] });
  assert.equal(seen.peripherals[0].registers[0].fields.UE, 1);
  assert.equal(seen.pins[0].high, false);
  assert.deepEqual([seen.parts[1].address, seen.parts[1].values.temperature], ['0x49', 30.1]);
  assert.match((await on('read_peripherals')).unclocked, /\bUSART1\b/);
  const stored = await on('read_memory', { part: '24c02', address: '1', size_bytes: 3 });
  assert.equal(stored.hex, '62 63 ff');
  assert.match((await on('read_console', { uart: 'USART2' })).text, /total 5/);

  const { address } = await total();
  await on('write_state', { address, hex: '2a 00', registers: [{ name: 'r9', value: '0xbeef' }] });
  assert.equal((await total()).text, '42');
  const cpu = await on('read_cpu', { disassemble: 'pc', count: 2 });
  assert.deepEqual([cpu.registers.r9, cpu.backtrace.at(-1).function], ['0xbeef', 'main']);
  assert.equal(cpu.code.instructions[0].address, cpu.registers.pc);
  assert.equal((await on('read_variables', { containing: 'TOTAL' })).variables[0].address, address);

  assert.equal((await on('restore', { snapshot })).time_ns, first.time_ns);
  assert.equal((await total()).text, '4');
  const copy = (await call('restore', { snapshot })).session;
  const forks = (await on('fork', { count: 2 })).sessions.map(({ id }) => id);
  const listed = async () => (await call('list_sessions', {})).sessions.map(({ id }) => id);
  assert.deepEqual(await listed(), [session, copy, ...forks]);
  assert.equal((await call('list_sessions', { snapshots_of: session })).snapshots[0].id, snapshot);
  await call('close_session', { session: copy, snapshot });
  assert.deepEqual(await listed(), [session, ...forks]);
  assert.deepEqual(await call('list_sessions', { snapshots_of: 'all' }), { none_found: true });

  const registers = ['pc', 'xpsr'].map((name) => ({ name, value: '0' }));
  await on('write_state', { registers });
  const crash = await on('run_session', { stop_on_fault: true });
  assert.deepEqual([crash.verdict, crash.stop.backtrace[0].address], ['fail', '0x00']);
  assert.equal(crash.findings[0].backtrace, undefined);

  await on('reset', { power_cycle: true });
  assert.match((await on('run_session')).console, /^Hello from/);
  await on('reflash', { path: example('right_uart') });
  const deaf = await on('run_session', { input: 'unheard' });
  assert.equal(deaf.console, 'hello\n');
  assert.match(deaf.notices[0], /has not taken all of its input/);
}

// Makes the call that a result's `more` spells out.
function follow(call, result) {
  const [, name, args] = result.more?.[0].match(/(\w+) (\{.*\})$/) ?? [];
  return name && call(name, JSON.parse(args));
}

async function checkCuts(call) {
  const input = `echo ${'x'.repeat(60)}\r`.repeat(70);
  const run = await call('run_firmware', { board, path: shell, input, after: '> ' });
  const { session } = run;
  assert.equal(run.console.length, 4096);
  const ofUart = await call('read_console', { session, uart: 'USART2' });
  for (let page of [await follow(call, run), ofUart]) {
    let text = '';
    for (; page; page = await follow(call, page)) {
      text += page.text;
    }
    assert.ok(text.startsWith('Hello from') && text.endsWith(run.console));
    assert.equal(`${text.length - 4096}`, run.more[0].match(/first (\d+) bytes/)[1]);
  }

  const traced = await call('run_session', { session, input: 'add 1\r', trace: ['all'] });
  const events = traced.trace.events;
  for (let page = await follow(call, traced); page; page = await follow(call, page)) {
    events.push(...page.events);
  }
  assert.deepEqual(events.map(({ number }) => +number),
    [...Array(+traced.trace.events_kept).keys()]);

  const memory = await call('read_memory', { session, address: '0x08000000', size_bytes: 9999 });
  assert.match(memory.more[0], /first 2048 bytes.*"0x8000800"/);
  const many = await call('read_peripherals', { session, names: Array(30).fill('RCC') });
  assert.match(many.more[0], /end of peripherals is cut off: name fewer/);
  assert.ok(JSON.stringify(many).length < 13000);

  const binary = await call('run_firmware', { board, path: moods, input: 'b7' });
  assert.deepEqual([binary.verdict, binary.stop.exit_code], ['fail', 7]);
  assert.match((await follow(call, binary)).hex, /^00 01 02 .* fe ff$/);
}

test('every tool', async (t) => {
  const peer = new Peer(t);
  const { tools } = await peer.request('tools/list');
  assert.ok(JSON.stringify(tools).length < 19000, 'the list is in every context: keep it short');
  const validator = new AjvJsonSchemaValidator();
  const checks =
    new Map(tools.map((tool) => [tool.name, validator.getValidator(tool.inputSchema)]));
  const uncalled = new Set(checks.keys());
  const call = async (name, args) => {
    assert.equal(checks.get(name)(args).errorMessage, undefined);
    uncalled.delete(name);
    const result = await peer.call(name, args);
    checkNotEmpty(result, name);
    return result;
  };
  await checkCatalogue(call);
  await checkSession(call);
  await checkCuts(call);
  assert.equal((await call('attempts', { board, path: moods, inputs: ['0', '7'] })).failures, 1);
  const found = await call('fuzz', { board, path: moods, inputs: ['f'], stop_on_failure: true });
  assert.equal(found.failures[0].kind, 'fault');
  assert.deepEqual([...uncalled], []);
  for (const { name, annotations } of tools) {
    assert.equal(annotations.readOnlyHint, /^(read|list)_/.test(name));
    assert.equal(!!annotations.destructiveHint, /^(write|close|re(set|flash|store))/.test(name));
  }
  await peer.end();
});

test('a mistake is answered with its remedy, and leaves nothing behind', async (t) => {
  const peer = new Peer(t);
  const run = { board, path: shell };
  const session = 'ses_0';
  for (const [name, args, wanted] of [
    ['run_firmware', { ...run, duraton: '1s' }, /did you mean 'duration'/],
    ['run_firmware', { ...run, duration: 500 }, /^duration: .*"500ms".*unit/],
    ['run_firmware', { ...run, board: 'stm32f4-discovery' }, /stm32f4_discovery/],
    ['run_firmware', { path: shell }, /`board` is missing/],
    ['run_firmware', { board }, /give its file as `path`/],
    ['run_firmware', { board, image: shell }, /give a file as `path`/],
    ['run_firmware', { board, paths: Array(9).fill(shell) }, /at most 8/],
    ['run_firmware', { ...run, lenient: 'yes' }, /^lenient: expected true or false/],
    ['run_firmware', { ...run, input: ['a', 'b'] }, /^input: expected a string/],
    ['run_firmware', { ...run, stimuli: [{ dealy: '1s' }] }, /^stimuli\[0\].dealy.*mean 'delay'/],
    ['run_firmware', { ...run, until_at: 'mian' }, /main/],
    ['restore', { snapshot: 'x' }, /snapshots_of/],
    ['read_memory', { session, address: 'total' }, /read_variables gives/],
    ['read_cpu', {}, /give `session`/],
    ['read_cpu', { session }, /^not-found: [^]*run_firmware makes a new session/],
    ['read_variables', { session, names: ['a'], containing: 'a' }, /cannot be given with `names`/],
    ['read_peripherals', { session, pins: [{}] }, /^pins\[0\]: expected a string/],
    ['list_boards', { device: 'RCC' }, /`device` needs `board`/],
    ['list_boards', { board, device: 'USRT2' }, /did you mean 'USART2'/],
    ['write_state', { session }, /give one of: variables registers address hex/],
    ['write_state', { session, hex: '00' }, /`address` is missing/],
    ['write_state', { session, address: 0, hex: 'xyz' }, /^hex: expected pairs/],
  ]) {
    assert.match(await peer.refused(name, args), wanted);
  }
  assert.deepEqual(await peer.call('list_sessions'), { none_found: true });
  await peer.end();
});

test('what can mean only one thing is taken so', async (t) => {
  const peer = new Peer(t);
  const first = await peer.call('run_firmware', {
    board: [board], paths: JSON.stringify([shell]), image: null, timeout: null, seed: '5',
    parts: '[{"type": "tmp102", "address": ""}]', lenient: 'False', stop_on_fault: 'true',
    input: { text: 'add 2\r' }, until: ['total 2'], read_variables: '["total"]', stimuli: {},
  });
  assert.deepEqual([first.stop.reason, first.readings.variables[0].text], ['matched', '2']);
  const session = [first.session];
  assert.equal((await peer.call('read_peripherals', { session, parts: 'all' })).parts.length, 2);
  for (const until of [0.1, 0.1 + 0.2]) {
    const { stop } = await peer.call('run_session', {
      session, input: `echo ${until}!\r`, until, until_at: '', until_pin: {}, step_count: 0,
      until_value: { name: '', value: null }, stimuli: [{ delay: '', button: { name: 'B1' } }],
    });
    assert.equal(stop.reason, 'matched');
  }
  const halfRight =
    { variables: [{ name: 'total', value: 7 }], registers: [{ name: 'r99', value: 1 }] };
  assert.match(await peer.refused('write_state', { session, ...halfRight }),
    /r99[^]*up to write_variables were done/);
  await peer.end();
});

test('paths', async (t) => {
  const home = fs.mkdtempSync(`${scratch}/home-`);
  const peer = new Peer(t, [], { cwd: home, env: { ...process.env, HOME: home } });
  for (const [path, name, verdict] of [['é@1', 'wrong_uart', 'fail'],
    ['~/é@1', 'right_uart', 'pass']]) {
    fs.copyFileSync(example(name), `${home}/é@1`);
    assert.equal((await peer.call('run_firmware', { board, path })).verdict, verdict);
  }
  fs.writeFileSync(`${home}/data.bin`, 'data');
  const { session } =
    await peer.call('run_firmware', { board, paths: ['é@1', 'data.bin@0x08004000'] });
  assert.match((await peer.call('read_memory', { session, address: 0x08004000 })).hex, /^64 61 74/);

  execFileSync('mkfifo', [`${home}/fifo`]);
  fs.writeFileSync(`${home}/empty`, '');
  fs.writeFileSync(`${home}/huge`, '');
  fs.truncateSync(`${home}/huge`, 65 << 20);
  for (const [path, wanted] of [['missing', /no file missing in \/.*absolute path/],
    ['.', /is a folder/], ['fifo', /not a regular file/], ['empty', /is empty/],
    ['huge', /64 MiB/], ['a\0b', /is no path/], ['x'.repeat(5000), /is no path/]]) {
    assert.match(await peer.refused('run_firmware', { board, path }), wanted);
  }
  await peer.end();
});
