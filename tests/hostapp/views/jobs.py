import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

from django.core.management import call_command
from django.http import JsonResponse
from django.urls import path

from tests.hostapp.work import work

executor = ThreadPoolExecutor(1)


def threads(request):
    executor.submit(work, "executor").result()
    with ThreadPool(1) as pool:
        pool.map(work, ["thread pool"])
        pool.apply_async(func=work, args=["by keyword"]).get()
    thread = threading.Thread(target=work, args=["bare thread"])
    thread.start()
    thread.join()
    return JsonResponse({})


async def in_executor(request):
    return JsonResponse(
        {"did": await asyncio.get_running_loop().run_in_executor(None, work, "run_in_executor")}
    )


def command(request):
    return JsonResponse({"did": call_command("digest")})


def celery(request):
    from tests.hostapp.celery_app import summarise

    return JsonResponse({"id": summarise.delay(fail="fail" in request.GET).id})


def task(request):
    from tests.hostapp.tasks import tidy

    return JsonResponse({"id": tidy.enqueue(fail="fail" in request.GET).id})


urlpatterns = [path(f"jobs/{view.__name__}/", view) for view in (threads, in_executor, command, celery, task)]
