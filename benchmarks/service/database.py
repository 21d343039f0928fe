"""The shop's tables, in SQLite through SQLAlchemy."""

import random
from functools import cache

import sqlalchemy
from opentelemetry.instrumentation.sqlalchemy import SQLAlchemyInstrumentor
from sqlalchemy import ForeignKey
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

TENANTS = ("acme", "globex", "initech")
CUSTOMER_COUNT = 60
PRODUCT_COUNT = 50


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class Product(Base):
    __tablename__ = "products"
    price: Mapped[int]
    stock: Mapped[int]


class OrderItem(Base):
    __tablename__ = "order_items"
    order_id: Mapped[int] = mapped_column(ForeignKey("orders.id"), index=True)
    product_id: Mapped[int]


class Order(Base):
    __tablename__ = "orders"
    tenant_id: Mapped[str]
    customer_id: Mapped[int] = mapped_column(index=True)
    items: Mapped[list[OrderItem]] = relationship()


class Payment(Base):
    __tablename__ = "payments"
    amount: Mapped[int]


def open_session() -> Session:
    return Session(create_database(), expire_on_commit=False)


@cache
def create_database() -> sqlalchemy.Engine:
    """Return this process's own database, in memory and filled with seeded rows."""
    engine = sqlalchemy.create_engine(
        "sqlite://", poolclass=sqlalchemy.StaticPool, connect_args={"check_same_thread": False}
    )
    Base.metadata.create_all(engine)
    rng = random.Random(0)
    with Session(engine) as session, session.begin():
        session.add_all(
            Product(id=index, price=rng.randrange(100, 9000), stock=10**6)
            for index in range(PRODUCT_COUNT)
        )
        session.add_all(
            Order(tenant_id=tenant, customer_id=customer_id, items=[OrderItem(product_id=0)])
            for tenant in TENANTS
            for customer_id in range(CUSTOMER_COUNT)
            for _ in range(rng.randint(1, 5))
        )
    SQLAlchemyInstrumentor().instrument(engine=engine)
    return engine
