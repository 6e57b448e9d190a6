"""A request for each of AgentCore's operations, for the test that walks every route."""

from urllib.parse import quote

from memspace_functions.api.agentcore.operations import OPERATIONS

#: By operation, as the walk names its routes.
ROUTES = {
    each.name: (each.method, "/agentcore" + each.path.replace("{", "<").replace("}", ">"))
    for each in OPERATIONS
}


def agentcore_cases(space, job_id, strategy_id):
    """The ids in its paths, and each route's requests in an order in which all can be run."""
    stack, base = space.stack, f"/agentcore/memories/{space.id}"
    who = {"actorId": "ana", "sessionId": "s1"}
    payload = [{"conversational": {"content": {"text": "Hello again."}, "role": "USER"}}]
    event = who | {"eventTimestamp": 1, "payload": payload}
    record = {
        "requestIdentifier": "r",
        "namespaces": ["/actor/ana/session/s1/summary/"],
        "memoryStrategyId": strategy_id,
        "content": {"text": "Keeps bees in hives."},
        "timestamp": 1,
    }
    made = stack.ok("POST", f"{base}/memoryRecords/batchCreate", {"records": [record] * 2})
    one, other = (each["memoryRecordId"] for each in made["successfulRecords"])
    for each in (one, other):
        stack.ok("POST", f"{space.path}/memories/{each}/approve", {})
    event_id = stack.ok("POST", f"{base}/events", event)["event"]["eventId"]
    scopes = [{"namespace": "/actor/ana/facts/"}, {"namespacePath": "/actor/ana/"}]
    criteria = {"searchQuery": "bees", "memoryStrategyId": strategy_id}
    cases = {
        "CreateMemory": {"name": "declared", "eventExpiryDuration": 30},
        "ListMemories": {},
        "GetMemory": {},
        "UpdateMemory": {"eventExpiryDuration": 31},
        "CreateEvent": event,
        "IngestData": who | {"contentTimestamp": 1, "source": {"inline": {"payload": payload}}},
        "GetEvent": {},
        "ListEvents": {},
        "DeleteEvent": {},
        "ListActors": {},
        "ListSessions": {},
        "ListMemoryExtractionJobs": {"filter": who | {"strategyId": strategy_id}},
        "StartMemoryExtractionJob": {"extractionJob": {"jobId": job_id}},
        "GetMemoryRecord": {},
        "ListMemoryRecords": [each | {"memoryStrategyId": strategy_id} for each in scopes],
        "RetrieveMemoryRecords": [each | {"searchCriteria": criteria} for each in scopes],
        "BatchCreateMemoryRecords": {"records": [record]},
        "BatchUpdateMemoryRecords": {"records": [{"memoryRecordId": one, "timestamp": 2}]},
        "BatchDeleteMemoryRecords": {"records": [{"memoryRecordId": other}]},
        "DeleteMemoryRecord": {},
        "DeleteMemory": {},
    }
    ids = who | {"memoryId": space.id, "eventId": quote(event_id), "memoryRecordId": one}
    return ids, {ROUTES[name]: given for name, given in cases.items()}
