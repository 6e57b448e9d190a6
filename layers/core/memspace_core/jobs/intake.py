"""Turning queue messages into jobs. A message is acknowledged only once its jobs are rows."""

from memspace_core import user_json
from memspace_core.errors import InvalidInput
from memspace_core.jobs.job import Job
from memspace_core.knowledge.file_events import accept_file_event
from memspace_core.knowledge.node_events import accept_node_event, reject_unreadable
from memspace_core.services import Services
from memspace_core.topology import FILES, RECORDS


def accept(services: Services, queue: str, body: str) -> list[Job]:
    """The jobs that a message wakes, or that the event in it calls for."""
    try:
        message = user_json.parse(body)
        if not isinstance(message, dict):
            raise InvalidInput("The message is not a JSON object.")
    except (InvalidInput, ValueError) as error:
        reject_unreadable(services, body, str(error))
        return []
    if isinstance(message.get("job_id"), str):
        job = services.jobs.get(message["job_id"])
        return [job] if job and job.status in ("queued", "running") else []
    if queue == FILES.name:
        return accept_file_event(services, message)
    if queue == RECORDS.name:
        return accept_node_event(services, message)
    reject_unreadable(services, body, f"The queue '{queue}' takes no events.")
    return []
