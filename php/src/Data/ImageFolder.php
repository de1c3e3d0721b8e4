<?php

declare(strict_types=1);

namespace Talario\Data;

use Generator;
use SplFileInfo;
use Talario\Data\Transforms\Compose;
use Talario\Data\Transforms\Transform;
use Talario\Internal\Loading\BuiltInDataset;
use Talario\Internal\Loading\FolderListing;
use Talario\Internal\Loading\ImageSamples;
use Talario\Internal\Loading\Indices;
use Talario\Internal\Loading\TransformChain;

/**
 * The images in a folder that has a subfolder for each class. A sample is `[$image, $label]`, and is decoded when it is
 * read. A `DataLoader` does that on worker threads, ahead of time.
 */
final class ImageFolder extends BuiltInDataset
{
    private readonly ImageSamples $images;

    /**
     * @param Transform|iterable<Transform>|null $transform
     * @param ?callable(string): bool $isValidFile whether to take a path, in place of the test of its extension
     * @param bool $allowEmpty whether a class may have no images
     */
    public function __construct(
        string|SplFileInfo $root,
        Transform|iterable|null $transform = null,
        ?callable $isValidFile = null,
        bool $allowEmpty = false,
    ) {
        $chain = new TransformChain(
            ($transform instanceof Transform ? $transform : new Compose($transform ?? []))->steps(),
        );
        $listing = new FolderListing((string) $root, $isValidFile === null ? null : $isValidFile(...), $allowEmpty);
        $this->images = new ImageSamples($listing->files, $listing->labels, $listing->classes, $chain);
        parent::__construct($this->images);
    }

    /** @return list<string> the subfolders' names, sorted. A label is a position in this list. */
    public function classes(): array
    {
        return $this->images->classes;
    }

    /** @return array<array-key, int> */
    public function classToIdx(): array
    {
        return array_flip($this->classes());
    }

    /** @return list<int> each image's label */
    public function targets(): array
    {
        return Indices::some($this->images->labels, 0, count($this));
    }

    /** @return Generator<int, array{string, int}> each image's path and label */
    public function samples(): Generator
    {
        foreach (Indices::each($this->images->labels) as $index => $label) {
            yield $index => [$this->images->files->path($index), $label];
        }
    }
}
