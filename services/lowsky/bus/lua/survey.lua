-- Reads all of a stage's feeds and leases, once after each change, so that a renewal needs only its worker's own.
-- A group is a list of feeds that go together: those of a site, or one that has no site.
local stage = ARGV[1]
local WORKERS, LEASES, TODO = 'lowsky:workers:' .. stage, 'lowsky:leases:' .. stage, 'lowsky:todo:' .. stage
local FREE = 'lowsky:free:' .. stage  -- the groups that have no owner, by size
local LOTS = 'lowsky:lots:' .. stage  -- by worker: its groups, and the feeds of others' groups that it still holds

local function hash(key)
  local flat, found = redis.call('HGETALL', key), {}
  for i = 1, #flat, 2 do found[flat[i]] = flat[i + 1] end
  return found
end

local function worker_in(holder)
  return holder and string.match(holder, '^%S+')
end

local function groups_of(feeds)
  local site_of, by_name = hash('lowsky:sites:' .. stage), {}
  for _, feed in ipairs(feeds) do
    local name = site_of[feed] and 'site ' .. site_of[feed] or feed
    by_name[name] = by_name[name] or {}
    table.insert(by_name[name], feed)
  end
  return by_name
end

-- An update can leave a group with several workers. Its owner is then the one with the oldest lease.
local function owner_of(group, held)
  local owner, since = nil, math.huge
  for _, feed in ipairs(group) do
    local token = held[feed] and tonumber(string.match(held[feed], '%d+$'))
    if token and token < since then owner, since = worker_in(held[feed]), token end
  end
  return owner
end

local function survey()
  local feeds, held, wanted, lots = redis.call('SMEMBERS', TODO), hash(LEASES), {}, {}
  for _, feed in ipairs(feeds) do wanted[feed] = true end
  for _, worker in ipairs(redis.call('ZRANGE', WORKERS, 0, -1)) do lots[worker] = {groups = {}, strays = {}} end
  for feed, holder in pairs(held) do
    if not (wanted[feed] and lots[worker_in(holder)]) then
      held[feed] = nil
      redis.call('HDEL', LEASES, feed)
    end
  end

  redis.call('DEL', FREE, LOTS)
  for _, group in pairs(groups_of(feeds)) do
    local owner = owner_of(group, held)
    if owner then table.insert(lots[owner].groups, group) else redis.call('ZADD', FREE, #group, cjson.encode(group)) end
    for _, feed in ipairs(group) do
      local worker = worker_in(held[feed])
      if worker and worker ~= owner then table.insert(lots[worker].strays, feed) end
    end
  end
  for worker, lot in pairs(lots) do redis.call('HSET', LOTS, worker, cjson.encode(lot)) end
end
