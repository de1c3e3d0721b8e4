<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Exception\FileException;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Text\Families\Bart;
use Talario\Internal\Pretrained\Text\Families\Bert;
use Talario\Internal\Pretrained\Text\Families\DistilBert;
use Talario\Internal\Pretrained\Text\Families\Gpt2;
use Talario\Internal\Pretrained\Text\Families\Llama;
use Talario\Internal\Pretrained\Text\Families\Mistral;
use Talario\Internal\Pretrained\Text\Families\ModernBert;
use Talario\Internal\Pretrained\Text\Families\MpNet;
use Talario\Internal\Pretrained\Text\Families\Roberta;
use Talario\Internal\Pretrained\Text\Families\T5;
use Talario\Internal\Pretrained\Text\Families\XlmRoberta;
use Talario\Internal\Support\Show;

/**
 * A family of transformers for text. The lists say which families each task takes, by `model_type`.
 *
 * @internal
 * @extends Family<TransformerSpec>
 */
abstract class TextFamily extends Family
{
    /** These classify tokens, and do all that the next two lists do. */
    public const ENCODERS = [
        'bert' => Bert::class,
        'distilbert' => DistilBert::class,
        'modernbert' => ModernBert::class,
        'mpnet' => MpNet::class,
        'roberta' => Roberta::class,
        'xlm-roberta' => XlmRoberta::class,
    ];

    /** @var array<string, class-string<self>> T5 embeds with its encoder alone. */
    public const EMBEDDERS = [...self::ENCODERS, 't5' => T5::class];

    /** @var array<string, class-string<self>> These classify texts and pairs of texts, and find answers. */
    public const CLASSIFIERS = [...self::ENCODERS, 'bart' => Bart::class];

    public const GENERATORS = [
        'bart' => Bart::class,
        'gpt2' => Gpt2::class,
        'llama' => Llama::class,
        'mistral' => Mistral::class,
        't5' => T5::class,
    ];

    /** @return array<string, int> what applies if there is no generation_config.json, and config.json is silent */
    public function generationDefaults(): array
    {
        return [];
    }

    /** Whether the model was published with the head of a task, such as `TokenClassification`. */
    public function hasHead(string $task): bool
    {
        $isForTask = static fn(string $class): bool => str_ends_with($class, "For{$task}");
        return array_filter($this->repository->config()->each('architectures', ''), $isForTask) !== [];
    }

    /** Refuses a model that was published without the head of a task. */
    public function expectHead(string $task): void
    {
        if (!$this->hasHead($task)) {
            $given = Show::value($this->repository->config()->items('architectures'));
            throw new FileException(
                'it is not a ' . static::ARCHITECTURE . "For{$task}; its architectures are {$given}",
            );
        }
    }
}
