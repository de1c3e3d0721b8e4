<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Talario\Exception\ArgumentException;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\Tokenizer;

/**
 * A configured model that comes from the hub, or from a folder with a repository's files.
 *
 * @internal
 */
final class PretrainedModel
{
    public function __construct(
        public readonly string $name,
        public readonly string $class,
        public readonly string $repository,
        private readonly ?string $revision,
    ) {}

    public function load(): object
    {
        $load = match ($this->class) {
            Embedder::class => Embedder::load(...),
            ImageClassifier::class => ImageClassifier::load(...),
            Reranker::class => Reranker::load(...),
            TextClassifier::class => TextClassifier::load(...),
            TextGenerator::class => TextGenerator::load(...),
            Tokenizer::class => Tokenizer::load(...),
            default => throw new ArgumentException(
                "the 'class' of the model '{$this->name}' must be one in Talario\\Pretrained, not {$this->class}",
            ),
        };
        return $load($this->repository, $this->revision);
    }
}
