-- One relay's exchange with its team, as one step. It compares and adds, and knows no rule of caps or pacing.
-- `ledger.ts` explains a count's parts, shares and receipts.
local SHARES_KEPT = 24
local team, ask = KEYS[1], cjson.decode(ARGV[1])
local mark, epoch, notesMark, writes, restoringUntil, storedLive =
  unpack(redis.call("HMGET", team, "mark", "epoch", "notesMark", "writes", "restoringUntil", "live"))
if mark ~= ask.mark then
  return "null"
end
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local counts, changed = {}, {}
local function countOf(name)
  if not counts[name] then
    local stored = redis.call("HGET", team, "count " .. name)
    counts[name] = stored and cjson.decode(stored) or { parts = {}, shares = {}, droppedUpTo = 0 }
  end
  return counts[name]
end

for name, parts in pairs(ask.putBack) do
  local count = countOf(name)
  for ofEpoch, part in pairs(parts) do
    local stored = count.parts[ofEpoch]
    if ofEpoch ~= epoch and (not stored or part.stamp > stored.stamp) then
      count.parts[ofEpoch], changed[name] = part, count
    end
  end
end

local receipts, placeOf = {}, {}
for index, told in ipairs(ask.shares) do
  local name, value, lastStamp, lastValue, lastBase, otherRelay = unpack(told)
  local relay = otherRelay or ask.relay
  local count = countOf(name)
  local share = count.shares[relay]
  if not share then
    -- What its last receipt covers is in another epoch's part, or was dropped here. Otherwise the server has lost it.
    local isCounted = lastStamp <= count.droppedUpTo
    local base = isCounted and lastValue or lastBase
    share = { stamp = 0, value = base, base = base }
  end
  -- A share of an earlier relay may come from an old copy of its folder, so it only ever rises.
  if value > share.value or (relay == ask.relay and value < share.value) then
    local part = count.parts[epoch] or { stamp = 0, value = 0 }
    local stamp = math.max(now, part.stamp + 1)
    count.parts[epoch] = { stamp = stamp, value = math.floor((part.value + value - share.value) * 1e6 + 0.5) / 1e6 }
    share = { stamp = stamp, value = value, base = share.base }
    count.shares[relay], changed[name] = share, count
  end
  placeOf[name] = tostring(index - 1)
  receipts[placeOf[name]] = { share.stamp, share.value, share.base }
end

-- A count remembers only its latest relays' shares, so that it stays small after thousands of jobs.
for name, count in pairs(changed) do
  local relays = {}
  for relay in pairs(count.shares) do
    table.insert(relays, relay)
  end
  table.sort(relays, function(a, b)
    return count.shares[a].stamp < count.shares[b].stamp
  end)
  for index = 1, #relays - SHARES_KEPT do
    local stamp = count.shares[relays[index]].stamp
    if now - stamp > ask.leaseMs then
      count.shares[relays[index]], count.droppedUpTo = nil, math.max(count.droppedUpTo, stamp)
    end
  end
  count.at = now
  redis.call("HSET", team, "count " .. name, cjson.encode(count))
end
if next(changed) then
  writes = redis.call("HINCRBY", team, "writes", 1)
end

local live, liveOfOthers = cjson.decode(storedLive or "{}"), {}
for relay, leased in pairs(live) do
  if relay == ask.relay or leased.endsAt < now then
    live[relay] = nil
  else
    for name, value in pairs(leased.counts) do
      liveOfOthers[name] = (liveOfOthers[name] or 0) + value
    end
  end
end
if next(ask.live) then
  live[ask.relay] = { endsAt = now + ask.leaseMs, counts = ask.live }
end
if next(live) then
  redis.call("HSET", team, "live", cjson.encode(live))
elseif storedLive then
  redis.call("HDEL", team, "live")
end

local function stamp(turn, ...)
  for slot = 1, turn.slots do
    local arguments = { ... }
    table.insert(arguments, now)
    table.insert(arguments, turn.callId .. " " .. slot)
    redis.call("ZADD", KEYS[turn.key], unpack(arguments))
  end
end
for _, turn in ipairs(ask.sent) do
  stamp(turn, "XX")
end

local restoringMs = math.max(0, math.min(tonumber(restoringUntil) - now, ask.restoringMs))
local waitMs, turn = 0, ask.turn
if turn and restoringMs == 0 then
  local window = KEYS[turn.key]
  redis.call("ZREMRANGEBYSCORE", window, "-inf", now - turn.windowMs)
  local taken = redis.call("ZCARD", window)
  local excess = math.min(taken, turn.rate and taken + turn.slots - turn.rate or 0)
  if excess > 0 then
    waitMs = math.ceil(redis.call("ZRANGE", window, excess - 1, excess - 1, "WITHSCORES")[2] + turn.windowMs - now)
  else
    stamp(turn)
    redis.call("PEXPIRE", window, math.ceil(2 * turn.windowMs))
  end
end

local parts = {}
for _, name in ipairs(ask.read) do
  countOf(name)
end
for name, count in pairs(counts) do
  local listed = {}
  for ofEpoch, part in pairs(count.parts) do
    listed[ofEpoch] = { part.stamp, part.value }
  end
  parts[placeOf[name] or name] = listed
end
return cjson.encode({
  notesMark = notesMark,
  writes = tonumber(writes or 0),
  restoringMs = restoringMs,
  waitMs = waitMs,
  parts = parts,
  receipts = receipts,
  live = liveOfOthers,
})
