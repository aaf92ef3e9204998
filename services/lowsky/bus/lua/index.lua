-- Functions that change the event index. An event is a hash, and has a slot in the lists: see bus/lists.py.
local CHANGES, KEPT = 'lowsky:event-changes', 200000
local LIST, TIMES = 'lowsky:event-list:', 'lowsky:event-times'
local MEMBERS, FREE_SLOTS = 'lowsky:event-members', 'lowsky:event-free-slots'

-- One on each line. Fusion, reviews and holds each set fields of their own, so none undoes another's.
local function facets_of(key)
  local seen, label, given_label, verdict, acknowledged, held = unpack(redis.call('HMGET', key,
    'facets', 'label', 'given_label', 'verdict_facets', 'acknowledged', 'held'))
  if not seen then return '' end
  local facets = {seen, 'label:' .. (given_label ~= '' and given_label or label), verdict or 'verdict:0'}
  if held == '1' then table.insert(facets, 'held') end
  if not acknowledged or (acknowledged == 'event' and string.find(seen .. '\n', '\nalert\n', 1, true)) then
    table.insert(facets, 'unacknowledged')
  end
  return table.concat(facets, '\n')
end

local function relist(slot, before, after)
  local stays = {}
  for facet in string.gmatch(after, '[^\n]+') do
    stays[facet] = true
    redis.call('SETBIT', LIST .. facet, slot, 1)
  end
  for facet in string.gmatch(before, '[^\n]+') do
    if not stays[facet] then
      redis.call('SETBIT', LIST .. facet, slot, 0)
      if redis.call('BITPOS', LIST .. facet, 1) < 0 then redis.call('DEL', LIST .. facet) end
    end
  end
end

-- Sets the fields that follow the id. One whose name starts with ? is set only if it is missing.
local function set(id, fields)
  local key = 'lowsky:event:' .. id
  local before = facets_of(key)
  for i = 1, #fields, 2 do
    local unless_set, name = string.match(fields[i], '^(%??)(.*)')
    redis.call(unless_set == '' and 'HSET' or 'HSETNX', key, name, fields[i + 1])
  end
  local member, slot = unpack(redis.call('HMGET', key, 'member', 'slot'))
  slot = slot or redis.call('SPOP', FREE_SLOTS) or redis.call('HLEN', MEMBERS)
  redis.call('HSET', key, 'slot', slot)
  redis.call('HSET', MEMBERS, slot, member)
  redis.call('SETRANGE', TIMES, 8 * slot, struct.pack('<d', tonumber(string.match(member, '^%d+'))))
  relist(slot, before, facets_of(key))
  return key
end

local function remove(key)
  local slot = redis.call('HGET', key, 'slot')
  relist(slot, facets_of(key), '')
  redis.call('HDEL', MEMBERS, slot)
  redis.call('SADD', FREE_SLOTS, slot)
  redis.call('DEL', key)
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
  local before = facets_of('lowsky:event:' .. id)
  local key = set(id, fields)
  local revision = redis.call('HINCRBY', key, 'revision', 1)
  local seen, evidence, held, reviews = unpack(redis.call('HMGET', key, 'seen', 'evidence', 'held', 'reviews'))
  redis.call('XADD', CHANGES, 'MAXLEN', '~', KEPT, string.match(cursor(), '^%d+') .. '-*',
    'seen', seen, 'evidence', evidence or '', 'held', held or '', 'reviews', reviews or '',
    'revision', revision, 'before', before)
  if not only_moved then redis.call('SADD', 'lowsky:event-unsaved', id) end
  return revision
end
