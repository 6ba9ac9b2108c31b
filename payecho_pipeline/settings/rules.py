"""Every number in the business rules: the `[rules]` table of `payecho.toml`."""

from decimal import Decimal

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt


class Rules(BaseModel, extra="forbid", frozen=True):
    mass_closure_share: float = Field(0.5, ge=0, le=1)
    mass_closure_invoices: PositiveInt = 10

    fee_amount: Decimal = Field(Decimal("25.00"), ge=0)
    fee_share: Decimal = Field(Decimal("0.02"), ge=0, le=1)
    settled_slack_days: NonNegativeInt = 5
    prepayment_days: NonNegativeInt = 90
    set_search_sums: PositiveInt = 100_000
    clear_name_score: int = Field(92, ge=0, le=100)
    similar_name_score: int = Field(80, ge=0, le=100)
    hold_back_days: NonNegativeInt = 7

    attempt_days: NonNegativeInt = 14
    promise_days: NonNegativeInt = 14
    promise_grace_days: NonNegativeInt = 2

    contact_gap_days: NonNegativeInt = 5
    broken_promises: PositiveInt = 2
    broken_promise_days: PositiveInt = 90
    silent_attempts: PositiveInt = 4
    follow_up_min_days: PositiveInt = 5
    follow_up_max_days: PositiveInt = 14
    stale_working_days: NonNegativeInt = 3

    credit_history_days: PositiveInt = 365
    credit_overdue_days: PositiveInt = 60
    credit_late_days: NonNegativeInt = 15
    credit_payments: PositiveInt = 3
