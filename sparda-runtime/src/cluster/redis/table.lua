-- One operation on one table.
--
-- KEYS: a hash of the values, and a sorted set of their keys by the millisecond that they expire.
-- Beside the entries, whose keys begin with a colon, the hash holds `bytes`, `history`, and
-- for each settled entry its key after an exclamation mark.
-- ARGV: the operation, whether the table is perishable, and then what the operation takes.
local values, expiries = KEYS[1], KEYS[2]
local operation, is_perishable = ARGV[1], ARGV[2] == '1'
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function remove(key)
  local size = redis.call('HSTRLEN', values, key)
  if redis.call('HDEL', values, key, '!' .. key) > 0 and size > 0 then
    redis.call('HINCRBY', values, 'bytes', -size)
  end
  redis.call('ZREM', expiries, key)
end

-- Under `maxmemory`, Redis may have evicted one of the two keys.
if redis.call('EXISTS', values, expiries) == 1 then
  redis.call('UNLINK', values, expiries)
end

-- A restart changes the run id, and a promotion the replication id. Either can bring back an older
-- state, in which a spent token looks approved, so only what is settled outlives them. No two
-- servers have the same history, so a token is never good on two that both act as primary.
local history = 'any'
if is_perishable then
  local run = string.match(tostring(redis.pcall('INFO', 'server')), 'run_id:(%w+)')
  local lineage = string.match(tostring(redis.pcall('INFO', 'replication')), 'master_replid:(%w+)')
  if not (run and lineage) then
    return redis.error_reply('ERR SPARDA needs `INFO` in scripts, to notice restarts and failovers')
  end
  history = run .. lineage
end
local stored_history = redis.call('HGET', values, 'history')
if stored_history and stored_history ~= history then
  for _, key in ipairs(redis.call('ZRANGE', expiries, 0, -1)) do
    if redis.call('HEXISTS', values, '!' .. key) == 0 then
      remove(key)
    end
  end
  redis.call('HSET', values, 'history', history)
end

for _, key in ipairs(redis.call('ZRANGEBYSCORE', expiries, '-inf', now)) do
  remove(key)
end

if operation == 'list' then
  local all = {}
  for index, key in ipairs(redis.call('ZRANGE', expiries, 0, -1)) do
    all[index] = redis.call('HGET', values, key)
  end
  return all
end

local key = ':' .. ARGV[3]
local current = redis.call('HGET', values, key)
if operation == 'get' then
  return current
end

-- A swap answers 1 if it was made, 0 if the entry was not as expected, and -1 if there is no room.
local expectation, expected = ARGV[4], ARGV[5]
if (expectation == 'absent' and current) or (expectation == 'value' and current ~= expected) then
  return 0
end
remove(key)
if operation == 'remove' then
  return 1
end

local value, lifetime = ARGV[6], tonumber(ARGV[7])
local most_entries, most_bytes, evicts = tonumber(ARGV[8]), tonumber(ARGV[9]), ARGV[10] == '1'
local function fits()
  local bytes = tonumber(redis.call('HGET', values, 'bytes') or 0)
  return redis.call('ZCARD', expiries) < most_entries and bytes + #value <= most_bytes
end
while not current and not fits() do
  local oldest = redis.call('ZRANGE', expiries, 0, 0)[1]
  if not (evicts and oldest) then
    return -1
  end
  remove(oldest)
end

redis.call('HSET', values, key, value, 'history', history)
if operation == 'settle' then
  redis.call('HSET', values, '!' .. key, '')
end
redis.call('HINCRBY', values, 'bytes', #value)
redis.call('ZADD', expiries, now + lifetime, key)
local last = redis.call('ZRANGE', expiries, -1, -1, 'WITHSCORES')[2]
redis.call('PEXPIREAT', values, last)
redis.call('PEXPIREAT', expiries, last)
return 1
