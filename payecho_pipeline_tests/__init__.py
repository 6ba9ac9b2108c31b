import pytest

pytest.register_assert_rewrite("payecho_pipeline_tests.books")
