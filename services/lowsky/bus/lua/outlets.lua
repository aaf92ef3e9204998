-- Queues an event for each outlet that wants it, in the step that revises it. See bus/outbox.py.
local MOST_WAITING = 100000

local function has_one_of_each(facets, groups)
  for _, group in ipairs(groups) do
    local found = false
    for _, facet in ipairs(group) do found = found or facets[facet] end
    if not found then return false end
  end
  return true
end

-- An outlet hears of an event once, and again each time that its severity passes what the outlet was told.
local function tell_outlets(id)
  local outlets = redis.call('HGETALL', 'lowsky:outlets')
  if #outlets == 0 then return end
  local key = 'lowsky:event:' .. id
  local listed, label, seen = unpack(redis.call('HMGET', key, 'facets', 'label', 'seen'))
  local facets, severity = {['label:' .. label] = true}, 0  -- fusion's word, as in the message
  for facet in string.gmatch(listed, '[^\n]+') do
    facets[facet] = true
    if string.find(facet, '^severity:') then severity = severity + 1 end
  end
  if not facets.alert then return end
  for i = 1, #outlets, 2 do
    local name = outlets[i]
    local told = tonumber(redis.call('HGET', key, 'told:' .. name))
    if severity > (told or -1) and has_one_of_each(facets, cjson.decode(outlets[i + 1])) then
      redis.call('HSET', key, 'told:' .. name, severity)
      redis.call('XADD', 'lowsky:outbox:' .. name, 'MAXLEN', MOST_WAITING, '*', 'seen', seen, 'again', told and 1 or 0)
    end
  end
end
