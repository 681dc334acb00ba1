-- Callers have had the results of request.groups: {id, generation}. Keep such groups within their budget.
-- Returns 1 if they are still over it.

write_even_when_full()

for _, group in ipairs(request.groups) do mark_gathered(group_key(request.namespace, group[1]), group[2]) end
trim_gathered(budget(request.max_results, SCORED_SHARE))
commit()
return may_free <= 0 and 1 or 0
