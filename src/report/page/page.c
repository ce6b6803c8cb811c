#include "report/page/page.h"

#include "base/text.h"
#include "base/units.h"
#include "compare/health.h"
#include "wording/program.h"

const char *page_hardware(const struct page *page) {
    const struct scene *scene = page->scene;
    const struct device *const devices[] = {scene->cpu, scene->gpu};
    const char *text = "";
    for (int i = 0; i < COUNT_OF(devices); i++)
        if (devices[i])
            STRING_ADD(text, "%s%s: %s (%s).", text[0] ? " " : "", device_kind(devices[i]),
                       devices[i]->name, scene_source(scene, devices[i]));
    return text;
}

static const char *caveat_of(const char *kind, const struct side *side) {
    if (side->source != SOURCE_PREDICTED || !side->name[0])
        return "";
    return string_of(
        "The %s's times are predicted, not measured. They are for %s, from %s. ", kind, side->name,
        side->hardware == SOURCE_MEASURED ? "its measured ceilings" : "its data sheet");
}

const char *page_caveat(const struct page *page) {
    const char *gpu = "";
    const char *cpu = "";
    const char *text = "";
    EACH(result, page->scene->results, page->scene->result_count) {
        gpu = gpu[0] || result_is_point(result) ? gpu : caveat_of("GPU", &result->gpu);
        cpu = cpu[0] || result_is_point(result) ? cpu : caveat_of("CPU", &result->cpu);
    }
    EACH(named, page->machines, page->machine_count) {
        const struct device *busy = health_busy_device(named->machine);
        if (gpu[0] && !machine_gpu(named->machine) && !text[0])
            text = "No GPU was measured on this machine, so the GPU here is a borrowed one. ";
        if (busy)
            cpu = string_of("%sOther processes were using %s while it was measured, so its "
                            "ceilings may be too low. ",
                            cpu, busy->name);
    }
    /* A GPU's name settles its roofs. A CPU's says nothing of its memory or of the threads used. */
    if (page->scene->cpu && page->scene->cpu->borrowed)
        cpu =
            string_of("%sThe CPU's roofs are borrowed from another machine whose CPU has the same "
                      "name, and may be far from the true ones. Give the machine file with the "
                      "results to draw those. ",
                      cpu);
    return string_of("%s%s%s", text, gpu, cpu);
}

struct line_of_text page_device_title(const struct page *page, const struct named_machine *named,
                                      const struct device *device) {
    struct line_of_text title = {""};
    if (page->machine_count > 1)
        TEXT_ADD(title.text, "%s, ", named->name);
    TEXT_ADD(title.text, "%s: %s", device->id, device->name);
    if (!device_is_gpu(device) && device->threads > 0)
        TEXT_ADD(title.text, ", %d thread%s", device->threads, device->threads > 1 ? "s" : "");
    TEXT_ADD(title.text, "%s%s (%s%s%s%s)", device->link[0] ? ", " : "", device->link,
             source_label(device->source), named->machine->quick ? " quickly" : "",
             named->machine->date[0] ? ", " : "", named->machine->date);
    return title;
}

struct line_of_text page_result_title(const struct result *result) {
    struct line_of_text title;
    TEXT_SET(title.text, "%s", show_result_title(result));
    return title;
}

const char *page_saving(const struct result *result, const struct finding *finding) {
    return string_of("%s%s", confidence_ids[finding->confidence],
                     show_finding_place(result, finding));
}

struct line_of_text page_share_of_limit(const struct ceiling *ceiling) {
    struct line_of_text share = {""};
    if (known(ceiling->limit))
        TEXT_ADD(share.text, "%s of %s", show_percent(ceiling->value / ceiling->limit).text,
                 show_si(ceiling->limit, ceiling->unit).text);
    if (known(ceiling->limit) && known(ceiling->clock_hz))
        TEXT_ADD(share.text, " at %s", show_si(ceiling->clock_hz, "Hz").text);
    return share;
}
