-- One machine's exchange with its team, as one step. It compares and adds, and knows no rule of caps or pacing.
-- A count is a hash with each machine's own value and their sum, so telling a value twice changes nothing. A live count is in
-- its machine's own hash, which expires with that machine. Values are whole millionths of a credit.
local ask = cjson.decode(ARGV[1])
local prefix, machine = ask.prefix, ask.machine
if redis.call("GET", KEYS[1]) ~= ask.epoch then
  return {}
end
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)

for name, value in pairs(ask.counts) do
  local key = prefix .. "count:" .. name
  local change = value - (redis.call("HGET", key, machine) or 0)
  if change ~= 0 then
    redis.call("HINCRBY", key, "sum", string.format("%.0f", change))
    redis.call("HSET", key, machine, value)
    redis.call("PEXPIRE", key, ask.keptMs)
  end
end

for _, other in ipairs(ask.ofOthers) do
  local key = prefix .. "count:" .. other.total
  if redis.call("HSETNX", key, other.machine, other.value) == 1 then
    redis.call("HINCRBY", key, "sum", other.value)
    redis.call("PEXPIRE", key, ask.keptMs)
  end
end

local ownLive, machines = prefix .. "live:" .. machine, prefix .. "live-machines"
if ask.isWhole then
  redis.call("DEL", ownLive)
  redis.call("ZREMRANGEBYSCORE", machines, "-inf", now - ask.leaseMs)
end
for name, value in pairs(ask.live) do
  redis.call("HSET", ownLive, name, value)
end
redis.call("PEXPIRE", ownLive, ask.leaseMs)
redis.call("ZADD", machines, now, machine)

local function stamp(turn, ...)
  for slot = 1, turn.slots do
    local arguments = { ... }
    table.insert(arguments, now)
    table.insert(arguments, turn.callId .. " " .. slot)
    redis.call("ZADD", prefix .. "window:" .. turn.account, unpack(arguments))
  end
end
for _, turn in ipairs(ask.sent) do
  stamp(turn, "XX")
end

local waitMs, turn = 0, ask.turn
if turn then
  local window = prefix .. "window:" .. turn.account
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

local reply = { waitMs }
for _, name in ipairs(ask.read) do
  local values = redis.call("HMGET", prefix .. "count:" .. name, "sum", machine)
  table.insert(reply, (values[1] or 0) - (values[2] or 0))
end
local first = #reply
for index = 1, #ask.readLive do
  reply[first + index] = 0
end
for _, other in ipairs(#ask.readLive > 0 and redis.call("ZRANGE", machines, 0, -1) or {}) do
  if other ~= machine then
    for index, value in ipairs(redis.call("HMGET", prefix .. "live:" .. other, unpack(ask.readLive))) do
      reply[first + index] = reply[first + index] + (value or 0)
    end
  end
end
return reply
