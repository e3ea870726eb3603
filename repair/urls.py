from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from repair.actions.claim import claim
from repair.actions.comment import comment
from repair.actions.declaration import JobAction
from repair.actions.hand_over import hand_over
from repair.actions.pick_up import pick_up
from repair.actions.release import release
from repair.actions.revise import revise
from repair.actions.snooze import snooze
from repair.actions.take_over import take_over
from repair.views import (
    account,
    alerts,
    audit,
    batches,
    board,
    contract,
    dashboard,
    grid,
    health,
    imports,
    job,
    lists,
    loop,
    pages,
    pipeline,
    review,
    saved_views,
    sites,
    small_forms,
    suggestions,
)

SMALL_FORMS: list[JobAction[...]] = [
    claim,
    release,
    hand_over,
    take_over,
    revise,
    comment,
    pick_up,
    snooze,
]

urlpatterns = [
    path("", lists.queue, name="queue"),
    path("causes/", lists.causes, name="causes"),
    path("grid/", grid.show, name="grid"),
    path("grid/check/", grid.check, name="grid_check"),
    path("grid/suggest/", grid.suggest, name="grid_suggest"),
    path("grid/save/", grid.save, name="grid_save"),
    path("batches/", batches.index, name="batches"),
    path("batches/new/", batches.new, name="new_batch"),
    path("batches/<int:batch_id>/", batches.show, name="batch"),
    path("batches/<int:batch_id>/progress/", batches.progress, name="batch_progress"),
    path("batches/<int:batch_id>/report/", batches.report, name="batch_report"),
    path("batches/<int:batch_id>/sample/<int:item_id>/", batches.sample, name="batch_sample"),
    path("jobs/", lists.all_jobs, name="jobs"),
    path("jobs/next/", loop.next_job, name="next_job"),
    path("jobs/sent-on/", loop.sent_on, name="sent_on"),
    path("views/", saved_views.change, name="saved_views"),
    path("jobs/<int:job_id>/", job.show, name="job"),
    path("jobs/<int:job_id>/status/", job.status, name="job_status"),
    path("jobs/<int:job_id>/images/", pages.upload_image, name="job_image"),
    path("jobs/<int:job_id>/plan/", job.plan, name="job_plan"),
    *map(small_forms.path_for, SMALL_FORMS),
    path("jobs/<int:job_id>/contract/", contract.edit, name="job_contract"),
    path("jobs/<int:job_id>/evidence/", contract.attach, name="job_attach"),
    path("jobs/<int:job_id>/suggestions/", suggestions.show, name="job_suggestions"),
    path("jobs/<int:job_id>/review/", review.show, name="job_review"),
    path("jobs/<int:job_id>/preview/", review.preview, name="job_preview"),
    path("evidence/<int:attachment_id>/", contract.download, name="attachment"),
    path("reviews/", lists.reviews, name="reviews"),
    path("board/", board.show, name="board"),
    path("board/propose/", board.propose, name="propose"),
    path("imports/", imports.index, name="uploads"),
    path("imports/<int:upload_id>/", imports.show, name="upload"),
    path("failing-rows/", imports.download_failing, name="failing_rows"),
    path("pages/", lists.pages, name="pages"),
    path("pages/<int:page_id>/", pages.show, name="page"),
    path("images/<slug:digest>/", pages.image, name="image"),
    path("sites/", sites.index, name="sites"),
    path("sites/<slug:name>/", sites.show, name="site"),
    path("sites/<slug:name>/redirects/", sites.redirects, name="site_redirects"),
    path("sites/<slug:name>/live/", sites.file, name="site_file"),
    path("sites/<slug:name>/live/<path:path>", sites.file, name="site_file"),
    path("dashboard/", dashboard.show, name="dashboard"),
    path("alerts/", alerts.index, name="alerts"),
    path("alerts/<int:alert_id>/", alerts.acknowledge_or_mute, name="alert"),
    path("metrics", health.metrics, name="metrics"),
    path("audit/", audit.log, name="audit"),
    path("audit/export/", audit.export, name="audit_export"),
    path("pipelines/<slug:name>/", pipeline.edit, name="pipeline"),
    path("accounts/login/", account.SignIn.as_view(), name="login"),
    path("accounts/logout/", login_not_required(LogoutView.as_view()), name="logout"),
    path("accounts/forgotten/", account.forgotten, name="forgotten"),
    path(
        "accounts/choose/<uidb64>/<token>/",
        account.ChoosePassword.as_view(),
        name="choose_password",
    ),
    path("accounts/password/", account.password, name="password"),
    path("accounts/mail/", account.mail, name="mail"),
    path("healthz", health.healthz, name="healthz"),
]
