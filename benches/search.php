<?php

/**
 * Searches an index of MiniLM's vectors beside one read of them, and serves it from PHP-FPM.
 *
 *     search.php [--threads=N] [--vectors=N] [--only=search,serve]
 */

declare(strict_types=1);

namespace Talario\Benches;

use Closure;
use Talario\Benches\Serving\Models;
use Talario\Benches\Serving\Server;
use Talario\Engine;
use Talario\Internal\Search\Corpus;
use Talario\Internal\Search\Document;
use Talario\NN\Functional as F;
use Talario\Pretrained\Embedder;
use Talario\Search\Index;
use Talario\Tensor;

require __DIR__ . '/measures.php';
require __DIR__ . '/report.php';
require __DIR__ . '/serving/Models.php';
require __DIR__ . '/serving/Server.php';

/** Its vectors are random, since embedding so many texts would take minutes and change no time. */
function randomIndex(int $count): Index
{
    $corpus = Corpus::empty(384);
    $document = static fn(int $id): Document => new Document($id, str_repeat('word ', 40), ['shelf' => $id % 100]);
    foreach (array_chunk(range(1, $count), 10_000) as $ids) {
        $vectors = F::normalize(Tensor::randn([count($ids), 384]));
        $corpus = $corpus->with(array_map($document, $ids), array_fill(0, count($ids), [[0, 200]]), $vectors);
    }
    return Index::fromSaved(['documents' => $corpus->toSaved()]
    + (new Index(Embedder::load(Models::MINI_LM)))->toSaved());
}

/** The read is a sum of the same mapped vectors. */
function printSearches(Index $index): void
{
    /** @var array{documents: array{panels: Tensor}} $saved */
    $saved = $index->toSaved();
    $text = 'How long is shipping to Japan?';
    [$vectors, $query] = [$saved['documents']['panels'], $index->embedder()->embed($text)];
    $timed = static fn(Closure $step): Closure => static fn(): float => timeSteps($step, 20);
    $searches = [
        'vector' => static fn(): array => $index->search($query),
        'vector, where' => static fn(): array => $index->search($query, where: ['shelf' => 7]),
        'text' => static fn(): array => $index->search($text),
    ];
    $read = $timed(static fn(): mixed => $vectors->sum()->item());
    foreach ($searches as $row => $search) {
        printRatios($row, inTurns(['Talario' => $timed($search), 'one read' => $read]), 'us');
    }
}

function printRequests(Server $server): void
{
    $idle = $server->megabytes();
    $server->load('search.php', $server->workers, 3);
    $part = static fn(int $at): Closure => static fn(): float => floatval(
        explode(' ', $server->ask('search.php'))[$at],
    );
    ['open' => $open, 'search' => $search] = inTurns(['open' => $part(1), 'search' => $part(2)]);
    printf("in a request: %.0f us to open, %.0f us to search for a text on one thread\n", $open, $search);
    printf("%d workers: %.0f MB, %.0f idle\n", $server->workers, $server->megabytes(), $idle);
}

/** @var array<string, string> $options */
$options = getopt('', ['threads:', 'vectors:', 'only:']);
$parts = explode(',', $options['only'] ?? 'search,serve');
Engine::setDefaultDevice('cpu');
Engine::setThreads((int) ($options['threads'] ?? 0));
$dir = sys_get_temp_dir() . '/talario-search-' . bin2hex(random_bytes(4));
try {
    randomIndex((int) ($options['vectors'] ?? 100_000))->save("{$dir}/index");
    if (in_array('search', $parts, true)) {
        printSearches(Index::load("{$dir}/index"));
    }
    if (in_array('serve', $parts, true)) {
        printRequests(new Server($dir, 4));
    }
} finally {
    exec('rm -r ' . escapeshellarg($dir));
}
