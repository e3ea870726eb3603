from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from repair.views import audit, board, claims, contract, health, job, lists, review, sites

urlpatterns = [
    path("", lists.queue, name="queue"),
    path("jobs/", lists.all_jobs, name="jobs"),
    path("jobs/next/", claims.next_job, name="next_job"),
    path("jobs/<int:job_id>/", job.show, name="job"),
    path("jobs/<int:job_id>/status/", job.status, name="job_status"),
    path("jobs/<int:job_id>/plan/", job.plan, name="job_plan"),
    path("jobs/<int:job_id>/claim/", claims.claim, name="job_claim"),
    path("jobs/<int:job_id>/release/", claims.release, name="job_release"),
    path("jobs/<int:job_id>/contract/", contract.edit, name="job_contract"),
    path("jobs/<int:job_id>/evidence/", contract.attach, name="job_attach"),
    path("jobs/<int:job_id>/review/", review.show, name="job_review"),
    path("jobs/<int:job_id>/preview/", review.preview, name="job_preview"),
    path("evidence/<int:attachment_id>/", contract.download, name="attachment"),
    path("reviews/", lists.reviews, name="reviews"),
    path("board/", board.show, name="board"),
    path("board/propose/", board.propose, name="propose"),
    path("sites/", sites.index, name="sites"),
    path("sites/<slug:name>/", sites.pages, name="site"),
    path("sites/<slug:name>/live/", sites.file, name="site_file"),
    path("sites/<slug:name>/live/<path:path>", sites.file, name="site_file"),
    path("audit/", audit.log, name="audit"),
    path("accounts/login/", LoginView.as_view(), name="login"),
    path("accounts/logout/", login_not_required(LogoutView.as_view()), name="logout"),
    path("healthz", health.healthz, name="healthz"),
]
