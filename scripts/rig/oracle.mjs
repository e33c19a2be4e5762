// The harness plugin of oracle.py. Every decision about a log is the harness's:
// this file opens sessions read-only and counts what comes back.
import fs from 'node:fs'
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'

export const name = 'oracle'
export const inject = ['sessionPersistence', 'sessions', 'sessionProjections', 'tokenMeter']

const bundled = createRequire(process.argv[1])
const load = (pkg) => import(pathToFileURL(bundled.resolve(`@deepseek-ai/dsh-${pkg}`)).href)
const BUCKETS = ['uncachedInputTokens', 'outputTokens', 'cacheReadTokens', 'cacheWriteTokens']

let job, store, projections, lib
const bump = (map, key) => { map[key] = (map[key] ?? 0) + 1 }
const dict = () => Object.create(null)
const sorted = (map) => Object.fromEntries(Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1)))
const failure = (stage, e) => ({ stage, name: e?.name ?? 'Error', message: String(e?.message ?? e).replaceAll(job.root, '<root>') })

async function read(id) {
  const handle = await store.open(id, 'read')
  try {
    const { events, eventState } = await handle.read()
    return { header: handle.header, cut: handle.inheritedEventCount, events, eventState }
  } finally {
    await handle.close()
  }
}

/** The in-memory session a resume builds: stored events plus repair of an open turn. */
function resume(log) {
  const repair = lib.session.interruptedTurnClosers(log.events)
  const session = lib.session.Session.fromRestore(log.header.id, [...log.events, ...repair],
    structuredClone(log.header), log.cut, log.eventState, lib.messages.currentSessionMessageProjections)
  return { repair, session }
}

const project = (log, events) => projections.restore({}, events, 0, log.header, log.cut).snapshot.values

/** Plain counts over events[from..]. */
function count(events, from) {
  const c = { turns: 0, steps: 0, humanPrompts: 0, assistantMessages: 0, assistantAttempts: 0, retries: 0,
    toolCalls: 0, toolResults: 0, toolErrors: 0, toolResultRewrites: 0, compactions: 0, prunes: 0 }
  const tools = dict(), nested = dict(), sources = dict(), names = new Map()
  const tool = (map, key) => (map[key] ??= { calls: 0, results: 0, errors: 0 })
  for (const e of events) {
    const d = e.data
    if (e.type === 'assistant/message') for (const b of d.message.content) if (b.type === 'tool-call') names.set(b.id, b.name)
    if (e.type === 'tool/call') names.set(d.callId, d.name)
    if (e.seq < from) continue
    const appended = e.surfaceOp === 'append'
    switch (e.type) {
      case 'turn/start': c.turns++; break
      case 'step/start': c.steps++; break
      case 'user/message':
        bump(sources, d.source.kind)
        if (appended && d.source.kind === 'user') c.humanPrompts++
        break
      case 'assistant/message': c.assistantMessages++; break
      case 'assistant/attempt': c.assistantAttempts++; break
      case 'llm/retry-started': c.retries++; break
      case 'tool/call': c.toolCalls++; tool(tools, d.name).calls++; break
      case 'tool/result': {
        if (!appended) { c.toolResultRewrites++; break }
        const t = tool(tools, names.get(d.message.toolCallId) ?? '(unknown)')
        c.toolResults++; t.results++
        if (d.message.isError === true) { c.toolErrors++; t.errors++ }
        break
      }
      case 'tool/ptc-dispatch-start': tool(nested, d.name).calls++; break
      case 'tool/ptc-dispatch': tool(nested, d.name).results++; if (d.isError === true) nested[d.name].errors++; break
      case 'compaction/summary': c.compactions++; break
      case 'compaction/prune': c.prunes++; break
    }
  }
  return { ...c, tools: sorted(tools), nestedTools: sorted(nested), userMessageSources: sorted(sources) }
}

function describe(log) {
  const { header, events, cut } = log
  const turns = [], types = dict(), models = dict()
  const compaction = Object.fromEntries(BUCKETS.map((k) => [k, 0]))
  for (const e of events) {
    bump(types, e.type)
    if (e.type === 'turn/start') turns.push({ turn: e.data.turn, end: null, inherited: e.seq < cut })
    if (e.type === 'turn/end') turns.findLast((t) => t.turn === e.data.turn).end = e.data.reason?.kind ?? null
    if (e.type === 'assistant/message') bump(models, `${e.data.message.source.provider}/${e.data.message.source.model}`)
    if (e.type === 'compaction/summary' && e.seq >= cut) {
      for (const k of BUCKETS) compaction[k] += e.data.usage?.[k === 'uncachedInputTokens' ? 'inputTokens' : k] ?? 0
    }
  }
  const whole = project(log, events)
  const total = whole.tokenUsage, inherited = project(log, events.slice(0, cut)).tokenUsage
  const own = Object.fromEntries(BUCKETS.map((k) => [k, total[k] - inherited[k]]))
  return {
    cwd: header.cwd ?? null, parent: header.parentSession ?? null, origin: header.origin ?? null,
    createdAt: header.createdAt, isSeeded: header.isSeeded, delegationDepth: header.delegationDepth ?? 0,
    title: lib.title.foldSessionTitle(events)?.title.toWellFormed() ?? null,
    events: events.length, inheritedEvents: cut, turns,
    all: count(events, 0), own: count(events, cut),
    usage: { total, inherited, own, ownCompaction: compaction },
    stats: whole.sessionStats, models: sorted(models), eventTypes: sorted(types),
  }
}

function judge(log) {
  const { repair, session } = resume(log)
  let facts
  try { facts = describe(log) } catch (e) { facts = { factsError: failure('describe', e) } }
  return { accepted: true, ...facts, repair: repair.map((e) => e.type), contextMessages: session.deriveMessages().length }
}

const questions = {
  async facts() {
    let listed, listError
    try { listed = new Set((await store.list()).map((s) => s.header.id)) } catch (e) { listError = failure('list', e) }
    const records = []
    for (const entry of job.stored) {
      let log, verdict
      try {
        log = await read(entry.id)
        verdict = judge(log)
      } catch (e) {
        verdict = { accepted: false, error: failure(log ? 'restore' : 'open', e) }
      }
      records.push({ ...entry, listed: listed?.has(entry.id) ?? false, listError, ...verdict })
    }
    return records
  },

  async context() {
    return resume(await read(job.id)).session.deriveMessages()
  },

  async timing() {
    const cpuAtStart = process.cpuUsage(), start = performance.now()
    await store.list()
    const listed = performance.now()
    if (job.id !== null) await read(job.id)
    const openReadMs = job.id === null ? 0 : performance.now() - listed
    const cpu = process.cpuUsage(cpuAtStart)
    // Not getrusage, whose peak includes the process that started this one.
    const peakKb = Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1])
    return [{ listMs: listed - start, openReadMs, cpuMs: (cpu.user + cpu.system) / 1000, peakRssMb: peakKb * 1024 / 1e6 }]
  },
}

async function answer(ctx, config) {
  // Start after boot has settled, so that every projection is registered and untimed.
  await ctx.get('loader').await()
  const [session, title, messages] = await Promise.all(['session', 'session-title', 'session-format-catalog/message-projections'].map(load))
  lib = { session, title, messages }
  const reply = await questions[job.question]().then((records) => ({ records }), (e) => ({ error: failure(job.question, e) }))
  fs.writeFileSync(config.answer, JSON.stringify(reply))
}

export function apply(ctx, config) {
  job = JSON.parse(fs.readFileSync(config.job, 'utf8'))
  store = ctx.sessionPersistence
  projections = ctx.sessionProjections
  answer(ctx, config).then(() => process.exit(0), (e) => {
    console.error(e)
    process.exit(1)
  })
}
