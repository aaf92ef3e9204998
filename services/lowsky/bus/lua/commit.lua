-- Runs commands only while the caller holds its leases. Follows index.lua and outlets.lua.
-- ARGV: stage, the number of leases, each one's feed and holder, then each command after its number of words.
local replies, i = {}, 3 + 2 * ARGV[2]
for lease = 3, i - 1, 2 do
  if redis.call('HGET', 'lowsky:leases:' .. ARGV[1], ARGV[lease]) ~= ARGV[lease + 1] then return false end
end
while i <= #ARGV do
  local last = i + tonumber(ARGV[i])
  if ARGV[i + 1] == 'REVISE' or ARGV[i + 1] == 'MOVE' then
    replies[#replies + 1] = revise(ARGV[i + 2], {unpack(ARGV, i + 3, last)}, ARGV[i + 1] == 'MOVE')
    tell_outlets(ARGV[i + 2])
  else
    replies[#replies + 1] = redis.call(unpack(ARGV, i + 1, last))
  end
  i = last + 1
end
return replies
