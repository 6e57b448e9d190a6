"""A space's jobs, for the people who watch and retry them."""

from memspace_core.access.caller import Caller
from memspace_core.errors import Conflict, NotFound
from memspace_core.jobs.dispatch import wake
from memspace_core.jobs.job import Job, JobStatus, JobView
from memspace_core.knowledge import runs
from memspace_core.services import Services
from memspace_core.shapes import Page, paginate, read_token
from memspace_core.spaces.lookup import space_for


def list_jobs(
    services: Services,
    caller: Caller,
    space_id: str,
    status: JobStatus | None,
    limit: int,
    next_token: str | None,
) -> Page[JobView]:
    space_for(services, caller, space_id)
    jobs = services.jobs.page(space_id, status, read_token(next_token, 2), limit)
    items, token = paginate(jobs, limit, _view, lambda j: [j.created_at.isoformat(), j.job_id])
    return Page(items=items, next_token=token)


def get_job(services: Services, caller: Caller, space_id: str, job_id: str) -> JobView:
    space_for(services, caller, space_id)
    job = services.jobs.get(job_id)
    if job is None or job.space_id != space_id:
        raise NotFound(f"There is no job '{job_id}' in this space.")
    return _view(job)


def retry_job(services: Services, caller: Caller, space_id: str, job_id: str) -> JobView:
    status = get_job(services, caller, space_id, job_id).status

    job = services.transact(lambda: runs.retry(services, job_id))
    if job is None:
        raise Conflict(f"Only a failed job can be retried, and this one is {status}.")
    wake(services, job)
    return _view(job)


def _view(job: Job) -> JobView:
    return JobView.model_validate(job, from_attributes=True)
