-- Runs the command ARGV[1] on KEYS[1]. Lua rounds integers from 2^53 up, so
-- such a counter is read again and returned as a decimal string.
local reply = redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))
if type(reply) == 'number' and math.abs(reply) >= 2^53 then
  if ARGV[1] == 'HINCRBY' then
    return redis.call('HGET', KEYS[1], ARGV[2])
  elseif ARGV[1]:match('^INCR') or ARGV[1]:match('^DECR') then
    return redis.call('GET', KEYS[1])
  end
end
return reply
