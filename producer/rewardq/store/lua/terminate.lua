-- Give the marked result in ARGV[2] to those of a leased task's entries that are in request.group at request.indexes.
-- Returns how many had no result, or nil if that lease has ended. The caller then takes the task from its worker.

write_even_when_full()

local task = load_task(request.task)
if not task or task.lease ~= request.lease then return false end

local named, ended = {}, 0
for _, index in ipairs(request.indexes) do named[index] = true end
for _, slice in ipairs(task.slices) do
  if slice.group == request.group then
    ended = ended + write_results(group_key(task.namespace, slice.group), slice.generation, slice.indexes, function(j)
      return named[slice.indexes[j]] and ARGV[2] or nil
    end)
  end
end

if ended > 0 then record_incident(request.incident) end
commit()
return ended
