// The edges of the protocol over HTTP, and what a remote caller must not reach.
'use strict';

const assert = require('node:assert/strict');
const { readFileSync } = require('node:fs');
const test = require('node:test');
const support = require('./support');

const { Server, board, endless, eventually, example, meta, moods, refusal, structured } = support;
const jsonrpc = '2.0';

class Caller {
  constructor(server, token) {
    Object.assign(this, { server, token });
  }

  // A header that is null is left out.
  post(body, more = {}, method = 'POST') {
    const headers = Object.entries({
      Authorization: `Bearer ${this.token}`, 'Content-Type': 'application/json',
      Accept: 'application/json, text/event-stream', ...more,
    }).filter(([, value]) => value !== null);
    return fetch(this.server.mcp,
      { method, headers, body: typeof body === 'object' ? JSON.stringify(body) : body });
  }

  modern(method, params = {}, headers = {}) {
    return this.post({ jsonrpc, id: 1, method, params: { _meta: meta, ...params } }, {
      'MCP-Protocol-Version': '2026-07-28', 'Mcp-Method': method, 'Mcp-Name': params.name ?? null,
      ...headers,
    });
  }

  async result(name, args) {
    return (await (await this.modern('tools/call', { name, arguments: args })).json()).result;
  }

  async call(name, args) {
    return structured(await this.result(name, args));
  }

  async upload(file) {
    return support.upload((await this.call('get_upload_url')).command, file).id;
  }
}

async function outcome(pending) {
  const response = await pending;
  const text = await response.text();
  return [response.status, text && JSON.parse(text).error?.code];
}

async function checkModern(alice) {
  const tool = { name: 'list_boards' };
  const call = (headers) => outcome(alice.modern('tools/call', tool, headers));
  assert.deepEqual(await call({}), [200, undefined]);
  assert.deepEqual(await call({ 'Mcp-Name': '=?base64?bGlzdF9ib2FyZHM=?=' }), [200, undefined]);
  for (const name of ['MCP-Protocol-Version', 'Mcp-Method', 'Mcp-Name']) {
    assert.deepEqual(await call({ [name]: null }), [400, -32020]);
    assert.deepEqual(await call({ [name]: '2025-11-25' }), [400, -32020]);
  }
  assert.deepEqual(await call({ 'Mcp-Name': '=?base64?Zm9yaw==?=' }), [400, -32020]);
  const _meta = { ...meta, 'io.modelcontextprotocol/protocolVersion': '2099' };
  assert.deepEqual(
    await outcome(alice.modern('tools/list', { _meta }, { 'MCP-Protocol-Version': '2099' })),
    [400, -32022]);
  assert.deepEqual(await outcome(alice.modern('tools/list', { _meta: {} })), [400, -32602]);
  assert.deepEqual(await outcome(alice.modern('ping')), [404, -32601]);
  assert.equal((await call({ Authorization: null }))[0], 401);
  assert.equal((await call({ Origin: 'https://other.example' }))[0], 403);
}

async function checkEarlier(alice) {
  const ask = (method, headers) => outcome(alice.post({ jsonrpc, id: 1, method }, headers));
  assert.deepEqual(await ask('ping', { 'Mcp-Session-Id': 'from-before' }), [200, undefined]);
  assert.deepEqual(await ask('ping', { 'MCP-Protocol-Version': '1999' }), [400, -32022]);
  assert.deepEqual(await ask('prompts/list', {}), [200, -32601]);
  assert.deepEqual(await outcome(alice.post({ jsonrpc, method: 'notifications/initialized' })),
    [202, '']);
  const unknown = { 'MCP-Protocol-Version': '1999' };
  assert.deepEqual(await outcome(alice.post({ jsonrpc, method: 'notifications/x' }, unknown)),
    [400, -32022]);
  const _meta = { 'io.modelcontextprotocol/protocolVersion': '2025-06-18' };
  for (const params of [null, { _meta }]) {
    assert.deepEqual(await outcome(alice.post({ jsonrpc, id: 1, method: 'ping', params })),
      [200, undefined]);
  }
  assert.deepEqual(await outcome(alice.post('{')), [400, -32700]);
  assert.deepEqual(await outcome(alice.post([])), [400, -32600]);
  for (const method of ['GET', 'DELETE']) {
    assert.deepEqual(await outcome(alice.post(undefined, {}, method)), [405, -32600]);
  }
}

async function checkNoPath(alice) {
  const { tools } = (await (await alice.modern('tools/list')).json()).result;
  assert.doesNotMatch(JSON.stringify(tools), /"paths?"|`path`/);
  assert.ok(tools.length <= 21);
  const file = example('right_uart');
  for (const args of [{ path: file }, { paths: [file] }, { image: file }, { images: [file] }, {},
    { image: `sha256:${'0'.repeat(64)}` }]) {
    assert.match(refusal(await alice.result('run_firmware', { board, ...args })), /get_upload_url/);
  }
  assert.match(refusal(await alice.result('reflash', { session: 'x', path: file })), /no path/);
  const { command } = await alice.call('get_upload_url');
  const image = support.upload(command, file).id;
  assert.doesNotMatch(JSON.stringify(support.upload(command, file)), /sha256/);
  assert.equal((await alice.call('run_firmware', { board, image, path: null })).verdict, 'pass');
  const parts = [{ type: '24c512', contents_image: file }];
  assert.match(refusal(await alice.result('run_firmware', { board, image, parts })), /not-found/);
}

async function checkRights(server, alice, bob) {
  const image = await alice.upload(example('right_uart'));
  const { session } = await alice.call('run_firmware', { board, image });
  const other = (await alice.call('fork', { session })).sessions[0].id;
  assert.match(refusal(await bob.result('read_cpu', { session })), /not-found/);
  assert.match(refusal(await bob.result('run_firmware', { board, image })), /not-found/);

  const agent = new Caller(server, server.ask('create_token', { session }, alice.token).token);
  assert.deepEqual((await agent.call('list_sessions')).sessions.map(({ id }) => id), [session]);
  assert.equal((await agent.call('read_cpu', { session })).backtrace[0].function, 'main');
  assert.match(refusal(await agent.result('read_cpu', { session: other })), /not-found/);
  assert.match(refusal(await agent.result('run_firmware', { board, image })), /^forbidden/);
  await agent.call('reflash', { session, image: await agent.upload(example('wrong_uart')) });
  assert.equal((await agent.call('run_session', { session })).verdict, 'fail');
}

async function checkCancelling(server, alice, bob) {
  const handshake = { jsonrpc, id: 0, method: 'initialize', params: { protocolVersion: '' } };
  const name = async () =>
    ({ 'Mcp-Session-Id': (await bob.post(handshake)).headers.get('Mcp-Session-Id') });
  const [own, another] = [await name(), await name()];
  const args = { board, image: await bob.upload(moods), ...endless };
  const params = { name: 'run_firmware', arguments: args };
  const run = bob.post({ jsonrpc, id: 7, method: 'tools/call', params }, own);
  await eventually(async () => (await bob.call('list_sessions')).sessions?.[0].state === 'running');
  const cancellation = { jsonrpc, method: 'notifications/cancelled', params: { requestId: 7 } };
  await alice.post(cancellation, own);
  await bob.post(cancellation, another);
  assert.deepEqual(server.states(bob.token), ['running']);
  await bob.post(cancellation, own);
  assert.doesNotMatch(await (await run).text(), /data:/);
  assert.deepEqual(server.states(bob.token), []);
}

async function checkUploadsGo(server, carol) {
  const file = example('wrong_uart');
  const data = readFileSync(file).toString('base64');
  const kept = server.ask('put_image', { data, name: 'kept' }, carol.token).id;
  assert.equal(await carol.upload(file), kept);
  for (let i = 0; i < 10; i++) {
    const image = await carol.upload(support.variant(example('right_uart'), i));
    assert.equal((await carol.call('run_firmware', { board, image })).verdict, 'pass');
  }
  assert.equal(server.ask('list_images', {}, carol.token).images[0].id, kept);
}

test('HTTP', async (t) => {
  const server = await new Server(t, 'images: 6').start(true);
  const [alice, bob, carol] =
    ['alice', 'bob', 'carol'].map((tenant) => new Caller(server, server.token(tenant)));
  await t.test('the modern headers', () => checkModern(alice));
  await t.test('the earlier era needs no state', () => checkEarlier(alice));
  await t.test('no path is read', () => checkNoPath(alice));
  await t.test('tenants and session tokens hold', () => checkRights(server, alice, bob));
  await t.test('only its own client cancels a call', () => checkCancelling(server, alice, bob));
  await t.test('old uploads give way', () => checkUploadsGo(server, carol));
  await server.stop();
});
