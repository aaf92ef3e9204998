-- Functions that change the event index. An event is a hash, and a member of one sorted set for each facet.
local CHANGES, KEPT = 'lowsky:event-changes', 200000

local function unlist(key)
  local member, facets = unpack(redis.call('HMGET', key, 'member', 'facets'))
  for facet in string.gmatch((facets or '') .. '\nheld', '[^\n]+') do
    redis.call('ZREM', 'lowsky:event-list:' .. facet, member or '')
  end
end

local function list(key)
  local member, facets, held = unpack(redis.call('HMGET', key, 'member', 'facets', 'held'))
  for facet in string.gmatch(facets .. (held == '1' and '\nheld' or ''), '[^\n]+') do
    redis.call('ZADD', 'lowsky:event-list:' .. facet, 0, member)
  end
end

-- Sets the fields that follow the id. One whose name starts with ? is set only if it is missing.
local function set(id, fields)
  local key = 'lowsky:event:' .. id
  unlist(key)
  for i = 1, #fields, 2 do
    local unless_set, name = string.match(fields[i], '^(%??)(.*)')
    redis.call(unless_set == '' and 'HSET' or 'HSETNX', key, name, fields[i + 1])
  end
  list(key)
  return key
end

-- Changes are numbered GENERATION-1, -2, ..., so a reader can tell when it has missed one.
local function cursor()
  local newest = redis.call('XREVRANGE', CHANGES, '+', '-', 'COUNT', 1)[1]
  if newest then return newest[1] end
  local now = redis.call('TIME')
  return redis.call('XADD', CHANGES, now[1] .. string.format('%06d', now[2]) .. '-0', 'seen', '')
end

-- A revision that only moves an event isn't worth a new manifest: the next other one brings it to the bucket.
local function revise(id, fields, only_moved)
  local before = redis.call('HGET', 'lowsky:event:' .. id, 'facets')
  local key = set(id, fields)
  local revision = redis.call('HINCRBY', key, 'revision', 1)
  local seen, evidence, held = unpack(redis.call('HMGET', key, 'seen', 'evidence', 'held'))
  redis.call('XADD', CHANGES, 'MAXLEN', '~', KEPT, string.match(cursor(), '^%d+') .. '-*',
    'seen', seen, 'evidence', evidence or '', 'held', held or '', 'revision', revision, 'before', before or '')
  if not only_moved then redis.call('SADD', 'lowsky:event-unsaved', id) end
  return revision
end
