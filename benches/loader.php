<?php

/**
 * Loads folders of JPEGs beside torchvision, with a worker for each thread, and prints the time for an image.
 *
 *     loader.php [--python=PROGRAM] [--device=NAME] [--threads=N] [--only=WORKLOAD,...]
 */

declare(strict_types=1);

namespace Talario\Benches;

use Talario\Data\DataLoader;
use Talario\Data\ImageFolder;
use Talario\Data\Transforms as T;
use Talario\Engine;
use ValueError;

require __DIR__ . '/measures.php';
require __DIR__ . '/report.php';

/** After `@` comes the width of the photos. */
const LOADERS = 'memory,train@500,strong@500,evaluate@500,train@2000,tiny@32';

const LOADER_BATCH = 32;

function imageLoader(string $recipe, string $folder): DataLoader
{
    $floats = [new T\ToTensor(), new T\Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])];
    $crop = [new T\RandomResizedCrop(224), new T\RandomHorizontalFlip()];
    $transforms = match ($recipe) {
        'train' => [...$crop, ...$floats],
        'strong' => [
            ...$crop,
            new T\ColorJitter(0.4, 0.4, 0.4, 0.1),
            new T\RandomRotation(15),
            ...$floats,
            new T\RandomErasing(),
        ],
        'evaluate' => [new T\Resize(256), new T\CenterCrop(224), ...$floats],
        'tiny' => [new T\RandomCrop(32, padding: 4), new T\RandomHorizontalFlip(), ...$floats],
        default => throw new ValueError("there is no workload '{$recipe}'"),
    };
    return new DataLoader(new ImageFolder($folder, $transforms), LOADER_BATCH, shuffle: true);
}

/** @return array<string, float> */
function loaderSpeed(string $name, Peer $peer): array
{
    [$recipe, $width] = [explode('@', $name)[0], (int) (explode('@', $name)[1] ?? 500)];
    // torchvision gives a worker whole batches, so each gets the same number of them.
    $count = LOADER_BATCH * Engine::threads() * max(1, min(32, intdiv(2000, $width)));
    $loader = imageLoader($recipe, $peer->ask("folder {$width} {$count}"));
    return inTurns([
        'Talario' => static fn(): float => timeSteps(static fn(): int => iterator_count($loader), 1) / $count,
        'PyTorch' => static fn(): float => floatval($peer->ask("{$recipe} {$width} {$count}")),
    ]);
}

/**
 * The process's peak of resident megabytes after an epoch, and after one of ten times as many images.
 *
 * @return array<string, float>
 */
function loaderMemory(Peer $peer): array
{
    $peak = static function (int $count) use ($peer): float {
        iterator_count(imageLoader('train', $peer->ask("folder 500 {$count}")));
        return resident('VmHWM') / 1e6;
    };
    return ['Talario' => $peak(256), 'tenfold' => $peak(2560)];
}

/** @var array<string, string> $options */
$options = getopt('', ['python:', 'device:', 'threads:', 'only:']);
$peer = introduce($options, 'loader_peer.py');
foreach (explode(',', $options['only'] ?? LOADERS) as $row) {
    $row === 'memory'
        ? printRatios($row, loaderMemory($peer), 'MB')
        : printRatios($row, loaderSpeed($row, $peer), 'us');
}
