"""Usage: client.py CLIENT KEY URL... Posts to each URL with that client, and prints the status or the error's classes."""

import os
import sys

client, key, *urls = sys.argv[1:]
HEADERS = {"authorization": "Bearer " + key, "content-type": "application/json"}
BODY = b'{"queries": ["shoes"]}'


def run(coroutine):
    import asyncio

    if "uvloop" in client:
        import uvloop

        uvloop.install()
    return asyncio.run(coroutine)


async def by_aiohttp(url, resolver=lambda _: None):
    import aiohttp

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(resolver=resolver(aiohttp))) as session:
        async with session.post(url, headers=HEADERS, data=BODY) as reply:
            await reply.read()
            return reply.status


async def by_async_httpx(url):
    import httpx

    async with httpx.AsyncClient() as session:
        return (await session.post(url, headers=HEADERS, content=BODY)).status_code


def by_httpx(url, transport=False):
    import httpx

    session = httpx.Client(transport=httpx.HTTPTransport(retries=1) if transport else None)
    return session.post(url, headers=HEADERS, content=BODY).status_code


def by_trio(url):
    import trio

    return trio.run(by_async_httpx, url)


def by_urllib3(url):
    import urllib3

    return urllib3.PoolManager(retries=False).request("POST", url, headers=HEADERS, body=BODY).status


def by_http_client(url):
    import http.client

    _, _, host, path = url.split("/", 3)
    connection = http.client.HTTPSConnection(host)
    connection.request("POST", "/" + path, BODY, HEADERS)
    reply = connection.getresponse()
    reply.read()
    return reply.status


def by_urllib(url, cafile=None):
    import ssl
    import urllib.error
    import urllib.request

    context = cafile and ssl.create_default_context(cafile=cafile)
    try:
        reply = urllib.request.urlopen(urllib.request.Request(url, BODY, HEADERS), context=context)
    except urllib.error.HTTPError as error:
        reply = error
    reply.read()
    return reply.status


def by_session(url, verify=True, prepared=False):
    import requests

    session = requests.Session()
    session.verify = verify
    if prepared:
        return session.send(requests.Request("POST", url, HEADERS, data=BODY).prepare()).status_code
    return session.post(url, headers=HEADERS, data=BODY).status_code


def by_requests(url, **more):
    import requests

    return requests.post(url, headers=HEADERS, data=BODY, **more).status_code


handles = []


def by_pycurl(url, cafile=None):
    """With one handle for every call, as its manual advises."""
    import io

    import pycurl

    if not handles:
        handles.append(pycurl.Curl())
        if cafile:
            handles[0].setopt(pycurl.CAINFO, cafile)
    curl, head = handles[0], io.BytesIO()
    set_url = curl.setopt_string if cafile else curl.setopt
    set_url(pycurl.URL, url)
    curl.unsetopt(pycurl.PROXY)
    curl.setopt(pycurl.HTTPHEADER, [": ".join(header) for header in HEADERS.items()])
    curl.setopt(pycurl.POSTFIELDS, BODY)
    curl.setopt(pycurl.HEADERFUNCTION, head.write)
    try:
        curl.perform_rb()
    except pycurl.error as error:
        return "error %d" % error.args[0]
    return int(head.getvalue().split()[1])


def by_scrapy(_):
    import scrapy
    from scrapy.crawler import CrawlerProcess

    def next_of(spider, rest):
        def done(outcome):
            print(getattr(outcome, "status", None) or outcome.type.__name__)
            return next_of(spider, rest[1:])

        return [scrapy.Request(url, done, "POST", HEADERS, BODY, errback=done, dont_filter=True) for url in rest[:1]]

    class Spider(scrapy.Spider):
        name = "client"

        def start_requests(self):
            return next_of(self, urls)

        async def start(self):
            for request in self.start_requests():
                yield request

    off = dict.fromkeys(["LOG_ENABLED", "RETRY_ENABLED", "TELNETCONSOLE_ENABLED"], False)
    process = CrawlerProcess(dict(off, HTTPERROR_ALLOW_ALL=True))
    process.crawl(Spider)
    process.start()
    sys.exit()


def certifi_bundle():
    import certifi

    return certifi.where()


CLIENTS = {
    "aiohttp": lambda url: run(by_aiohttp(url)),
    "aiohttp on uvloop": lambda url: run(by_aiohttp(url)),
    "aiohttp with aiodns": lambda url: run(by_aiohttp(url, lambda aiohttp: aiohttp.AsyncResolver())),
    "urllib3": by_urllib3,
    "http.client": by_http_client,
    "httpx": by_httpx,
    "httpx with a transport": lambda url: by_httpx(url, transport=True),
    "httpx on asyncio": lambda url: run(by_async_httpx(url)),
    "httpx on uvloop": lambda url: run(by_async_httpx(url)),
    "httpx on trio": by_trio,
    "urllib": by_urllib,
    "urllib with certifi": lambda url: by_urllib(url, certifi_bundle()),
    "requests": by_requests,
    "requests on gevent": by_requests,
    "requests on pyOpenSSL": by_requests,
    "requests with certifi": lambda url: by_requests(url, verify=certifi_bundle()),
    "Session.send": lambda url: by_session(url, prepared=True),
    "a Session with verify=False": lambda url: by_session(url, verify=False),
    "a Session with a private CA": lambda url: by_session(url, verify=os.environ["HOME"] + "/private.pem"),
    "Scrapy": by_scrapy,
    "pycurl": by_pycurl,
    "pycurl with a private CA": lambda url: by_pycurl(url, os.environ["HOME"] + "/private.pem"),
}


def classes_of(error):
    """Some clients wrap every failure in one class, so the causes are named too."""
    cause = error.__cause__ or error.__context__
    return [type(error).__name__, *(classes_of(cause) if cause else [])]


if "gevent" in client:
    from gevent import monkey

    monkey.patch_all()

if "pyOpenSSL" in client:
    from urllib3.contrib import pyopenssl

    pyopenssl.inject_into_urllib3()

for url in urls:
    try:
        print(CLIENTS[client](url))
    except Exception as error:
        print(*classes_of(error))
