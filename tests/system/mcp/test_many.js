// The tools attempts and fuzz, through the official client, and the calls that their results name.
'use strict';

const assert = require('node:assert/strict');
const test = require('node:test');
const support = require('./support');

const { Server, board, eventually, example, mcufarm, moods, refusal, structured } = support;
const { Client, StreamableHTTPClientTransport } = support.officialClient();
const { StdioClientTransport } = support.officialClient('/stdio');

const shell = { board, path: example(board), after: '> ' };

async function connect(t, transport) {
  const client = new Client({ name: 'test', version: '1' });
  t.signal.addEventListener('abort', () => client.close());
  await client.connect(transport);
  client.call = async (name, args) => structured(await client.callTool({ name, arguments: args }));
  client.refused = async (name, args) => refusal(await client.callTool({ name, arguments: args }));
  return client;
}

const overStdio = (t) => connect(t, new StdioClientTransport({ command: mcufarm, args: ['mcp'] }));

test('attempts are grouped, and one is reopened', async (t) => {
  const client = await overStdio(t);
  const args = { board, path: moods, inputs: ['f', '0', '7', '0', '0'] };
  const result = await client.call('attempts', args);
  assert.deepEqual([result.successes, result.failures], [3, 2]);
  assert.deepEqual(result.outcomes.map(({ verdict, attempts }) => [verdict, attempts]),
    [['fail', '0'], ['fail', '2'], ['pass', '1 3-4']]);
  assert.match(result.outcomes[0].stop.backtrace[0].file, /moods\.c$/);
  assert.match(result.more.join(), /`reopen`/);

  const { session } = await client.call('attempts', { ...args, reopen: 0 });
  const { sessions } = await client.call('list_sessions', {});
  assert.deepEqual(sessions.map(({ id, labels }) => [id, labels.made_by]), [[session, 'mcp']]);
  assert.equal((await client.call('run_session', { session })).stop.reason, 'fault');
  const fresh = await client.call('attempts', { ...args, reopen: '2', at_start: true });
  assert.equal((await client.call('run_session', { session: fresh.session })).stop.exit_code, 7);

  const swept = await client.call('attempts',
    { ...shell, input: 'echo ?\r', sweeps: { byte: { offset: 5 } } });
  assert.deepEqual([swept.successes, swept.outcomes.length], [256, 8]);
  assert.match(swept.more[0], /ignore_console/);

  assert.match(await client.refused('attempts', { ...args, session }), /give one start/);
  assert.match(await client.refused('attempts', { ...args, inputs: [1] }), /list of strings/);
  assert.match(await client.refused('attempts', { ...args, sweeps: [{ sed: {} }] }),
    /did you mean 'seed'/);
  await client.close();
});

test('a failure that fuzzing finds is replayed, and the search resumes', async (t) => {
  const client = await overStdio(t);
  const args = { ...shell, fail_at: 'add', inputs: ['add 12\r'], stop_on_failure: true };
  const found = await client.call('fuzz', args);
  const [failure] = found.failures;
  assert.equal(failure.kind, 'reached');
  assert.match(failure.input, /^add/);
  assert.match(failure.stop.backtrace[0].file, /shell\.c$/);
  assert.match(found.coverage.lines, /^\d+ of \d+$/);
  const replayed =
    await client.call('run_firmware', { board, path: shell.path, ...failure.replay });
  assert.deepEqual(replayed.stop.backtrace[0], failure.stop.backtrace[0]);

  const resumed = await client.call('fuzz', { ...shell, time_ms: 1, corpus: found.corpus });
  assert.deepEqual(resumed.failures, []);
  await client.close();
});

test('over HTTP they start from a session, tell their progress, and leave nothing', async (t) => {
  const server = await new Server(t).start(true);
  const headers = { Authorization: `Bearer ${server.token('agent')}` };
  const client = await connect(t,
    new StreamableHTTPClientTransport(new URL(server.mcp), { requestInit: { headers } }));
  const { command } = await client.call('get_upload_url', {});
  const image = support.upload(command, shell.path).id;
  const { session } = await client.call('run_firmware', { board, image, input: 'add 40\r' });
  const result = await client.call('attempts',
    { session, inputs: ['add 1\r', 'add 2\r'], until: 'total 42', stop_at: 'success' });
  assert.deepEqual([result.stopped_at.attempts, result.failures], ['1', 1]);
  assert.match(await client.refused('fuzz', { session, fail_at: 'ad' }), /\bad\b/);

  const aborter = new AbortController();
  const told = [];
  const search = client.callTool({ name: 'fuzz', arguments: { session, time_ms: 3600000 } },
    { signal: aborter.signal, onprogress: ({ message }) => told.push(message) });
  await eventually(() => told.some((message) => /^\d+ executions, \d+ edges/.test(message)));
  aborter.abort();
  await assert.rejects(search);
  assert.deepEqual(await client.call('list_sessions', { snapshots_of: 'all' }),
    { none_found: true });
  await client.close();
  await server.stop();
});
