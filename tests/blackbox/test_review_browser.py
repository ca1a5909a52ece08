"""From the mail to the signed report, in Chromium."""

import re
import subprocess

import pytest
from chromium import log_in, readout, start_chromium
from harness import text_of, wait_for
from phantom import X_MM, Y_MM, Z_MM, fraction_gy
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.select import Select
from synthetic import Course, day, save


def test_a_physicist_goes_from_the_mail_to_a_signed_report(serve, mail, running, tmp_path):
    daemon, course = serve(mail=mail.settings()), Course()
    gy = fraction_gy()
    gy[abs(Z_MM[:, None, None] - 8) + abs(Y_MM[:, None] + 12) + abs(X_MM - 16) <= 20] += 1  # Left, anterior, superior.
    daemon.store(
        save(tmp_path / "sent", [*course.planning(), *course.ct(), course.dose(gy, "FRACTION_SESSION", day(1))])
    )
    password = daemon.add_user("physics", "physicist")
    (message,) = mail.wait_for(1)
    link = re.findall(r"http://\S+", text_of(message))[0]
    page = message.get_body(("html",)).get_content()
    assert f'href="{link}"' in page and 'src="cid:worst-slice"' in page
    (picture,) = (part for part in message.walk() if part["Content-ID"] == "<worst-slice>")
    assert picture.get_content().startswith(b"\x89PNG")

    browser = start_chromium(tmp_path / "downloads")
    running.callback(browser.quit)
    browser.get(link)
    assert course.patient_id not in browser.page_source
    log_in(browser, "physics", password)
    assert browser.current_url == link

    # It opens at the worst cluster, and reads out the doses there.
    shown = readout(browser)
    assert shown.startswith("(16.0, -12.0, 8.0) mm") and "PTV" in shown
    assert abs(int(re.findall(r"(\d+) HU", shown)[0]) - 40) <= 4  # The CT is shown in steps of up to 8.
    planned, delivered = map(float, re.findall(r"(?:planned|delivered) ([\d.]+)", shown))
    voxel = list(Z_MM).index(8), list(Y_MM).index(-12), list(X_MM).index(16)
    assert (planned, delivered) == pytest.approx((gy[voxel] - 1, gy[voxel]), abs=0.002)

    axial, coronal, _ = browser.find_elements("css selector", ".planes canvas")

    def picture_of(canvas):
        return browser.execute_script("return arguments[0].toDataURL()", canvas)

    # The hot spot is drawn on the patient's left and front: right of the axial plane's middle, and above it.
    orange = """const c = arguments[0], {data} = c.getContext('2d').getImageData(0, 0, c.width, c.height);
        let x = 0, y = 0, n = 0;
        for (let i = 0; i < data.length; i += 4) {
          if (data[i] < 190 || data[i + 1] > 95 || data[i + 2] > 40) continue;
          x += i / 4 % c.width, y += i / 4 / c.width, n++;
        }
        return [x / n / c.width, y / n / c.height]"""
    across, down = browser.execute_script(orange, axial)
    assert 0.53 < across < 0.6 and 0.4 < down < 0.48

    before = picture_of(axial), picture_of(coronal)
    axial.send_keys(Keys.ARROW_UP, Keys.ARROW_UP)
    assert readout(browser).startswith("(16.0, -12.0, 16.0) mm")
    assert picture_of(axial) != before[0] and picture_of(coronal) != before[1]
    ActionChains(browser).scroll_from_origin(ScrollOrigin.from_element(coronal), 0, 100).perform()
    wait_for(lambda: ", -16.0, " in readout(browser), "the wheel to turn a slice")
    axial.send_keys("4")
    assert browser.find_element("css selector", "[aria-pressed=true]").text == "Gamma"

    Select(browser.find_element("name", "cause")).select_by_visible_text("Anatomy")
    Select(browser.find_element("name", "decision")).select_by_visible_text("Replan")
    browser.find_element("name", "comment").send_keys("Hot spot in the target")
    browser.find_element("css selector", ".sign .primary").click()
    wait_for(lambda: "Signed off by physics" in browser.page_source, "the sign-off")
    assert [daemon.results()[0][key] for key in ("verdict", "open")] == ["fail", False]

    browser.find_element("id", "report").click()
    (report,) = wait_for(lambda: list((tmp_path / "downloads").glob("*.pdf")), "the download")
    words = " ".join(subprocess.check_output(["pdftotext", report, "-"], text=True).split())
    assert all(each in words for each in ("FAIL", course.patient_id, "Replan", "Hot spot in the target", "hot, in PTV"))

    browser.get(link + "/course")
    assert "delivered" in readout(browser)
    assert browser.get_log("browser") == []
