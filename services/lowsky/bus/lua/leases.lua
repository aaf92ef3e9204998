-- Renews a worker's leases, and takes or gives up some so that it has its share.
-- ARGV: stage, worker, the lease's length in ms, then the feeds that would be costly to move.
local stage, me = ARGV[1], ARGV[2]
local workers, leases, todo = 'lowsky:workers:' .. stage, 'lowsky:leases:' .. stage, 'lowsky:todo:' .. stage
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
redis.call('ZADD', workers, now + ARGV[3], me)
redis.call('ZREMRANGEBYSCORE', workers, '-inf', now)

local alive, wanted, pinned, mine, count = {}, {}, {}, {}, 0
local everyone, feeds = redis.call('ZRANGE', workers, 0, -1), redis.call('SMEMBERS', todo)
for _, worker in ipairs(everyone) do alive[worker] = true end
for _, feed in ipairs(feeds) do wanted[feed] = true end
for i = 4, #ARGV do pinned[ARGV[i]] = true end

local held = redis.call('HGETALL', leases)
for i = 1, #held, 2 do
  local feed, holder = held[i], held[i + 1]
  local worker = string.match(holder, '^%S+')
  if not (wanted[feed] and alive[worker]) then
    redis.call('HDEL', leases, feed)
  else
    wanted[feed] = nil
    if worker == me then mine[feed], count = holder, count + 1 end
  end
end

local share = math.ceil(#feeds / #everyone)
for feed in pairs(mine) do
  if count > share and not pinned[feed] then
    redis.call('HDEL', leases, feed)
    mine[feed], count = nil, count - 1
  end
end
for feed in pairs(wanted) do
  if count < share then
    mine[feed], count = me .. ' ' .. redis.call('INCR', 'lowsky:fence'), count + 1
    redis.call('HSET', leases, feed, mine[feed])
  end
end

local reply = {redis.call('GET', 'lowsky:feeds-version') or ''}
for feed, holder in pairs(mine) do
  reply[#reply + 1] = feed
  reply[#reply + 1] = holder
end
return reply
