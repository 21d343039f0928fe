"""The routes of the shop's four web services."""

import logging
import os
import random
from functools import cache
from typing import Annotated, Any

import httpx
from fastapi import APIRouter, Header, HTTPException
from opentelemetry import trace
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from benchmarks.service import regressions
from benchmarks.service.database import Order, OrderItem, Payment, Product, open_session
from benchmarks.service.mailer import send_receipt
from benchmarks.service.regressions import apply_delay, is_active

CACHE_HIT_RATE = 0.6
DECLINE_RATE = 0.1
SERVER_ERROR_RATE = 0.3

logger = logging.getLogger("shop")
ROUTERS = {service: APIRouter() for service in regressions.WEB_SERVICES}
storefront, orders, inventory, payments = ROUTERS.values()

Tenant = Annotated[str, Header(alias="x-tenant")]


class Cart(BaseModel):
    customer_id: int
    product_ids: list[int]


@cache
def create_client(service: str) -> httpx.Client:
    port = os.environ[f"SHOP_PORT_{service.upper()}"]
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)


def call_service(service: str, method: str, path: str, tenant: str, body: Any = None) -> Any:
    """Return the JSON response of `service`; pass on its client errors, and fail with 502."""
    response = create_client(service).request(method, path, json=body, headers={"x-tenant": tenant})
    if response.is_error:
        raise HTTPException(502 if response.is_server_error else response.status_code)
    return response.json()


def authenticate_tenant(tenant: str) -> None:
    trace.get_current_span().set_attribute("tenant", tenant)
    logger.info("Session accepted")
    apply_delay("storefront")


@storefront.get("/shop/products/{product_id}")
def show_product(product_id: int, tenant: Tenant) -> Any:
    authenticate_tenant(tenant)
    if random.random() < CACHE_HIT_RATE:
        logger.info("Cache hit for product %d", product_id)
        return {"id": product_id}
    logger.info("Cache miss for product %d", product_id)
    return call_service("inventory", "GET", f"/products/{product_id}", tenant)


@storefront.get("/shop/customers/{customer_id}/orders")
def show_orders(customer_id: int, tenant: Tenant) -> Any:
    authenticate_tenant(tenant)
    return call_service("orders", "GET", f"/orders?customer_id={customer_id}", tenant)


@storefront.post("/shop/checkout")
def check_out(cart: Cart, tenant: Tenant) -> Any:
    authenticate_tenant(tenant)
    path = "/orders/cancel" if is_active(regressions.CHANGED_ROUTE) else "/orders/checkout"
    return call_service("orders", "POST", path, tenant, cart.model_dump())


@orders.get("/orders")
def list_orders(customer_id: int, tenant: Tenant) -> dict[int, int]:
    apply_delay("orders")
    query = select(Order).where(Order.customer_id == customer_id).order_by(Order.id).limit(5)
    if not is_active(regressions.DROPPED_TENANT_FILTER):
        query = query.where(Order.tenant_id == tenant)
    if not is_active(regressions.N_PLUS_ONE):
        query = query.options(selectinload(Order.items))
    with open_session() as session:
        item_counts = {order.id: len(order.items) for order in session.scalars(query).all()}
    logger.info("Listed %d orders", len(item_counts))
    return item_counts


@orders.post("/orders/checkout")
def create_order(cart: Cart, tenant: Tenant) -> int:
    apply_delay("orders")
    amount = call_service("inventory", "POST", "/reservations", tenant, cart.model_dump())
    call_service("payments", "POST", f"/charges?amount={amount}", tenant)
    items = [OrderItem(product_id=product_id) for product_id in cart.product_ids]
    order = Order(tenant_id=tenant, customer_id=cart.customer_id, items=items)
    with open_session() as session, session.begin():
        session.add(order)
    logger.info("Order %d created", order.id)
    send_receipt.delay(order.id, cart.customer_id)
    return order.id


@orders.post("/orders/cancel")
def cancel_order(cart: Cart) -> None:
    logger.info("Cart of customer %d discarded", cart.customer_id)


@inventory.get("/products/{product_id}")
def get_product(product_id: int) -> dict[str, int]:
    apply_delay("inventory")
    with open_session() as session:
        if (product := session.get(Product, product_id)) is None:
            logger.warning("Product %d is unknown", product_id)
            raise HTTPException(404)
        return {"id": product.id, "price": product.price}


@inventory.post("/reservations")
def reserve_products(cart: Cart) -> int:
    apply_delay("inventory")
    with open_session() as session, session.begin():
        products = session.scalars(select(Product).where(Product.id.in_(cart.product_ids))).all()
        if not is_active(regressions.SKIPPED_STEP):
            for product in products:
                product.stock -= 1
            session.flush()
            logger.info("Reserved %d products", len(products))
    return sum(product.price for product in products)


@payments.post("/charges")
def charge_card(amount: int) -> None:
    apply_delay("payments")
    logger.info("Charging %d cents", amount)
    if is_active(regressions.SERVER_ERRORS) and random.random() < SERVER_ERROR_RATE:
        raise KeyError("currency")
    if random.random() < DECLINE_RATE:
        logger.info("Card declined by its issuer")
        raise HTTPException(402)
    with open_session() as session, session.begin():
        session.add(Payment(amount=amount))
    logger.info("Charge accepted")
