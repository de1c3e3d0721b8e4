<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use SplFileInfo;
use Talario\Exception\ArgumentException;
use Talario\Internal\Images;
use Talario\Internal\Support\MediaFile;
use Talario\Tensor;

/**
 * Transforms in an order that the extension can run: those of levels, then `ToTensor`, and then those of floats.
 *
 * @internal
 */
final class TransformChain
{
    private const OF_FLOATS = ['Normalize', 'RandomErasing'];

    public readonly string $json;

    public readonly bool $isRandom;

    public readonly bool $givesFloats;

    /** @var ?list<int> The height and width of every result, if they are the same. */
    public readonly ?array $size;

    /** @param list<TransformStep> $steps */
    public function __construct(
        public readonly array $steps,
    ) {
        [$levels, $floats, $isRandom, $size] = [[], null, false, false];
        foreach ($steps as $step) {
            if (in_array($step->name, self::OF_FLOATS, strict: true) !== ($floats !== null)) {
                [$name, $side] = [str_replace('ShorterSide', '', $step->name), $floats === null ? 'after' : 'before'];
                throw new ArgumentException(
                    $name === 'ToTensor' ? 'ToTensor is there twice' : "{$name} must come {$side} ToTensor",
                );
            }
            if ($step->name === 'ToTensor') {
                $floats = [];
            } elseif ($floats === null) {
                $levels[] = [$step->name => $step->settings];
            } else {
                $floats[] = [$step->name => $step->settings];
            }
            [$isRandom, $size] = [$isRandom || $step->isRandom, $step->size ?? $size];
        }
        $this->json = json_encode(['levels' => $levels, 'floats' => $floats], JSON_THROW_ON_ERROR);
        [$this->isRandom, $this->givesFloats, $this->size] = [
            $isRandom,
            $floats !== null,
            $size === false ? null : $size,
        ];
    }

    /** @return Tensor on the CPU */
    public function apply(string|SplFileInfo|Tensor|MediaFile $image, int $seed = 0): Tensor
    {
        if ($image instanceof Tensor) {
            return Images::apply($image, $this->json, $seed);
        }
        $file = $image instanceof MediaFile ? $image : new MediaFile($image, 'an image');
        return $file->isPath
            ? Images::read($file->source, $this->json, $seed)
            : Images::decode($file->source, $this->json, $seed);
    }
}
