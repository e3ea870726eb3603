from django import forms
from django.db.models import Q, QuerySet

from jobs.models import Job


class JobFilter(forms.Form):
    """It lives in the address, so that a list can be shared. What cannot be read is ignored."""

    q = forms.CharField(required=False, max_length=200)
    pipeline = forms.CharField(required=False, max_length=60)
    code = forms.CharField(required=False, max_length=60)
    stage = forms.CharField(required=False, max_length=80)

    def narrow(self, jobs: QuerySet[Job], *, but: str = "") -> QuerySet[Job]:
        self.is_valid()
        given = {name: value for name, value in self.cleaned_data.items() if value and name != but}
        if "pipeline" in given:
            jobs = jobs.filter(pipeline__name=given["pipeline"])
        if "code" in given:
            jobs = jobs.filter(failure__code=given["code"])
        if "stage" in given:
            jobs = jobs.filter(stage=given["stage"])
        for word in given.get("q", "").split():
            columns = ("page__title", "page__key", "page__path", "failure__message")
            found = Q(*((f"{column}__icontains", word) for column in columns), _connector=Q.OR)
            jobs = jobs.filter(found | Q(pk=int(word)) if word.isdecimal() else found)
        return jobs
