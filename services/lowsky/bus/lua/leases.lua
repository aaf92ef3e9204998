-- Renews a worker's leases, and takes or gives up groups so that it has its share. Follows survey.lua.
-- ARGV: stage, worker, the lease's length in ms, then the feeds that would be costly to move.
local me, clock = ARGV[2], redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
redis.call('ZADD', WORKERS, now + ARGV[3], me)
local deaths = redis.call('ZREMRANGEBYSCORE', WORKERS, '-inf', now)

-- A feed that is done shows in the count. Any other change raises the version, or deletes the survey's mark.
local version, total = redis.call('GET', 'lowsky:feeds-version') or '', redis.call('SCARD', TODO)
local SURVEYED, mark = 'lowsky:surveyed:' .. stage, version .. ' ' .. total
if deaths > 0 or redis.call('GET', SURVEYED) ~= mark then
  survey()
  redis.call('SET', SURVEYED, mark)
end

local pinned = {}
for i = 4, #ARGV do pinned[ARGV[i]] = true end

local function is_pinned(group)
  for _, feed in ipairs(group) do
    if pinned[feed] then return true end
  end
  return false
end

local function release(feeds)
  for _, feed in ipairs(feeds) do
    if worker_in(redis.call('HGET', LEASES, feed)) == me then redis.call('HDEL', LEASES, feed) end
  end
end

local lot = cjson.decode(redis.call('HGET', LOTS, me) or '{"groups": [], "strays": []}')
local share, count, has_changed = math.ceil(total / redis.call('ZCARD', WORKERS)), 0, #lot.strays > 0
release(lot.strays)
for _, group in ipairs(lot.groups) do count = count + #group end
while count < share do
  local largest = redis.call('ZPOPMAX', FREE)
  if #largest == 0 then break end
  table.insert(lot.groups, cjson.decode(largest[1]))
  count, has_changed = count + largest[2], true
end

-- A worker gives up only what leaves it its share, so it never takes that back.
local kept = {}
table.sort(lot.groups, function(one, other) return #one > #other end)
for _, group in ipairs(lot.groups) do
  if count - #group >= share and not is_pinned(group) then
    release(group)
    redis.call('ZADD', FREE, #group, cjson.encode(group))
    count, has_changed = count - #group, true
  else
    table.insert(kept, group)
  end
end
if has_changed then redis.call('HSET', LOTS, me, cjson.encode({groups = kept, strays = {}})) end

local reply = {version}
for _, group in ipairs(kept) do
  for _, feed in ipairs(group) do
    local holder = redis.call('HGET', LEASES, feed)
    if not holder then
      holder = me .. ' ' .. redis.call('INCR', 'lowsky:fence')
      redis.call('HSET', LEASES, feed, holder)
    end
    if worker_in(holder) == me then
      table.insert(reply, feed)
      table.insert(reply, holder)
    end
  end
end
return reply
