-- ARGV: an action, an event's id, and the action's own arguments. Follows index.lua.
local action, id = ARGV[1], ARGV[2]
if action == 'cursor' then return cursor() end

local key = 'lowsky:event:' .. id
local revision = tonumber(redis.call('HGET', key, 'revision'))
local held = redis.call('HGET', key, 'held') == '1'

local function is_silencing()
  return redis.call('GETBIT', LIST .. 'silencing', redis.call('HGET', key, 'slot')) == 1
end

-- Fusion reads a feed's quiet spots again whenever its record is reloaded. No feed's own version changes.
local function wake_fusion()
  redis.call('INCR', 'lowsky:feeds-version')
end

if action == 'hold' then
  if revision and held ~= (ARGV[3] == '1') then revise(id, {'held', ARGV[3]}) end
elseif action == 'review' then
  -- The reviews as the bucket has them. Of two writers, the one that read more of them is right.
  local has_more = tonumber(ARGV[3]) > tonumber(redis.call('HGET', key, 'review_count') or 0)
  if revision and has_more then
    local was_silencing = is_silencing()
    revise(id, {'review_count', unpack(ARGV, 3)})
    if was_silencing or is_silencing() then wake_fusion() end
  end
  return revision
elseif action == 'restore' then
  local saved = tonumber(ARGV[3])
  set(id, {unpack(ARGV, 4)})
  if is_silencing() then wake_fusion() end
  if not revision then
    redis.call('HSET', key, 'revision', saved)
  elseif revision < saved or held ~= (redis.call('HGET', key, 'held') == '1') then
    redis.call('HSET', key, 'revision', math.max(revision, saved))  -- it changed after the index was lost
    revise(id, {})
  end
elseif action == 'saved' then
  -- A slow writer may have overwritten a newer manifest, which must then be written again.
  redis.call(revision and revision ~= tonumber(ARGV[3]) and 'SADD' or 'SREM', 'lowsky:event-unsaved', id)
elseif action == 'doom' then
  if revision == tonumber(ARGV[3]) and not held then
    redis.call('HSET', 'lowsky:event-doomed', id, redis.call('HGET', key, 'evidence') or '')
    remove(key)
  end
end
