-- Renews a worker's leases, and takes or gives up some so that it has its share. A site's feeds go together.
-- ARGV: stage, worker, the lease's length in ms, then the feeds that would be costly to move.
local stage, me = ARGV[1], ARGV[2]
local workers, leases, todo = 'lowsky:workers:' .. stage, 'lowsky:leases:' .. stage, 'lowsky:todo:' .. stage
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
redis.call('ZADD', workers, now + ARGV[3], me)
redis.call('ZREMRANGEBYSCORE', workers, '-inf', now)

local function hash(key)
  local flat, found = redis.call('HGETALL', key), {}
  for i = 1, #flat, 2 do found[flat[i]] = flat[i + 1] end
  return found
end

local alive, wanted, pinned = {}, {}, {}
local everyone, feeds = redis.call('ZRANGE', workers, 0, -1), redis.call('SMEMBERS', todo)
for _, worker in ipairs(everyone) do alive[worker] = true end
for _, feed in ipairs(feeds) do wanted[feed] = true end
for i = 4, #ARGV do pinned[ARGV[i]] = true end

local held, worker_of = hash(leases), {}
for feed, holder in pairs(held) do
  local worker = string.match(holder, '^%S+')
  if wanted[feed] and alive[worker] then worker_of[feed] = worker else redis.call('HDEL', leases, feed) end
end

-- A group is a site's feeds, or a feed that has no site. An update can leave it with several workers:
-- its owner is then the one with the oldest lease.
local site_of, groups, by_name = hash('lowsky:sites:' .. stage), {}, {}
for _, feed in ipairs(feeds) do
  local name = site_of[feed] and 'site ' .. site_of[feed] or feed
  if not by_name[name] then
    by_name[name] = {since = math.huge}
    groups[#groups + 1] = by_name[name]
  end
  local group, token = by_name[name], worker_of[feed] and tonumber(string.match(held[feed], '%d+$'))
  group[#group + 1], group.pinned = feed, group.pinned or pinned[feed]
  if token and token < group.since then group.owner, group.since = worker_of[feed], token end
end
table.sort(groups, function(one, other) return #one > #other end)

local share, count = math.ceil(#feeds / #everyone), 0
for _, group in ipairs(groups) do
  if group.owner == me then count = count + #group end
end
-- A worker gives up only what leaves it its share, so it never takes that back.
for _, group in ipairs(groups) do
  if group.owner == me and count - #group >= share and not group.pinned then
    group.owner, count = false, count - #group
  elseif group.owner == nil and count < share then
    group.owner, count = me, count + #group
  end
end

local reply = {redis.call('GET', 'lowsky:feeds-version') or ''}
for _, group in ipairs(groups) do
  for _, feed in ipairs(group) do
    if group.owner == me and not worker_of[feed] then
      held[feed], worker_of[feed] = me .. ' ' .. redis.call('INCR', 'lowsky:fence'), me
      redis.call('HSET', leases, feed, held[feed])
    end
    if worker_of[feed] == me and group.owner == me then
      reply[#reply + 1] = feed
      reply[#reply + 1] = held[feed]
    elseif worker_of[feed] == me then
      redis.call('HDEL', leases, feed)
    end
  end
end
return reply
