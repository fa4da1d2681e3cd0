-- Follows the caller's script, which is the function body(KEYS, ARGV).
-- The last key is the fence and the last argument is the token.

-- Lua's numbers are doubles, exact only to 2^53, so tokens stay decimal text.
local function below(token, highest)
  return highest:sub(1, 1) ~= '-' and (#token < #highest or (#token == #highest and token < highest))
end

local key, token = table.remove(KEYS), table.remove(ARGV)
local highest = redis.pcall('GET', key)
if type(highest) == 'table' then
  return redis.error_reply(highest.err .. ' (the fence key ' .. key .. ')')
elseif highest then
  if highest ~= '0' and not highest:match('^%-?[1-9]%d*$') then
    return redis.error_reply('ERR the fence key ' .. key .. ' does not hold a token')
  end
  if below(token, highest) then
    return redis.error_reply('STALETOKEN ' .. highest)
  end
end

-- Redis does not roll a script back, so the token goes in before a body that
-- could fail halfway. Setting the same one again would abort a transaction
-- that watches the key. Either way any expiry is cleared.
if token == highest then
  redis.call('PERSIST', key)
else
  redis.call('SET', key, token)
end
return body(KEYS, ARGV)
