-- Runs commands only while the caller holds a lease. Follows index.lua.
-- ARGV: stage, feed, holder, then each command after its number of words.
if redis.call('HGET', 'lowsky:leases:' .. ARGV[1], ARGV[2]) ~= ARGV[3] then return false end
local replies, i = {}, 4
while i <= #ARGV do
  local last = i + tonumber(ARGV[i])
  if ARGV[i + 1] == 'REVISE' then
    replies[#replies + 1] = revise(ARGV[i + 2], {unpack(ARGV, i + 3, last)})
  else
    replies[#replies + 1] = redis.call(unpack(ARGV, i + 1, last))
  end
  i = last + 1
end
return replies
