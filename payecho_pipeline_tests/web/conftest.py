import pytest

from payecho_pipeline_tests.web.site import Person, open_company, program


@pytest.fixture
def company(books):
    return open_company(books)


@pytest.fixture
def api(company):
    return program(company.settings)


@pytest.fixture
def person(company):
    return Person(company.settings)
