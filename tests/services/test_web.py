import httpx
import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("server", ["prefect_api_url", "mlflow_url"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://localhost:9000", "Host": "localhost:9000"}, 200),  # an SSH tunnel
        ({"Origin": "https://page.invalid"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "page.invalid"}, 403),
    ],
)
def test_only_local_pages_and_programs_are_answered(lab, server, headers, status):
    url = f"{lab.status[server]}/health"
    assert httpx.get(url, headers=headers, timeout=300, trust_env=False).status_code == status


@pytest.mark.parametrize("server", ["prefect_ui_url", "mlflow_url"])
def test_the_pages_are_served(lab, server):
    page = lab.http(
        "GET", lab.status[server], headers={"Accept": "text/html"}, follow_redirects=True
    )
    assert page.status_code == 200
    assert "<script" in page.text
