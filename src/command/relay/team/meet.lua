-- A relay meets its team: it founds one if it may, swaps settings and notes, and learns whether anything was lost.
-- An epoch is one life of the team's hash, from its founding to its loss.
local team, ask = KEYS[1], cjson.decode(ARGV[1])
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local epoch, writes, oldMark, prunedAt = unpack(redis.call("HMGET", team, "epoch", "writes", "mark", "prunedAt"))
if not epoch and not ask.newEpoch then
  return "null"
end

local hasGoneBack = epoch == ask.epoch and tonumber(writes or 0) < ask.writes
if not epoch or hasGoneBack then
  epoch = epoch or ask.newEpoch
  redis.call("HSET", team, "epoch", epoch, "restoringUntil", now + ask.restoringMs)
end

-- Of two values with one name, the newer stands.
local function merge(field, given, keptFrom)
  local stored = redis.call("HGET", team, field) or "{}"
  local all, hasChanged = cjson.decode(stored), false
  for name, dated in pairs(given) do
    if not all[name] or dated.at > all[name].at then
      all[name], hasChanged = dated, true
    end
  end
  if hasChanged then
    for name, dated in pairs(all) do
      if dated.at < keptFrom then
        all[name] = nil
      end
    end
    stored = cjson.encode(all)
    redis.call("HSET", team, field, stored)
  end
  return all, redis.sha1hex(epoch .. stored):sub(1, 16)
end
local settings, mark = merge("settings", ask.settings, -math.huge)
local notes, notesMark = merge("notes", ask.notes, now - ask.keptMs)
redis.call("HSET", team, "mark", mark, "notesMark", notesMark)

if now - tonumber(prunedAt or 0) > ask.pruneEveryMs then
  for _, field in ipairs(redis.call("HKEYS", team)) do
    if field:sub(1, 6) == "count " and now - cjson.decode(redis.call("HGET", team, field)).at > ask.keptMs then
      redis.call("HDEL", team, field)
    end
  end
  redis.call("HSET", team, "prunedAt", now)
end

return cjson.encode({
  now = now,
  epoch = epoch,
  writes = tonumber(writes or 0),
  hasGoneBack = hasGoneBack,
  isNews = hasGoneBack or mark ~= oldMark,
  mark = mark,
  notesMark = notesMark,
  settings = mark ~= ask.mark and settings or nil,
  notes = notesMark ~= ask.notesMark and notes or nil,
})
