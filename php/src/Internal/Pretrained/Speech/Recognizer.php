<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech;

use Generator;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\MediaFile;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Speech\Families\Whisper;
use Talario\Internal\Pretrained\Text\EncoderOutput;
use Talario\Internal\Pretrained\Text\KeyValueCache;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\Tensor;

/**
 * Runs Whisper over a recording, a window at a time. Each window starts where the last whole segment ended.
 *
 * @internal
 */
final class Recognizer
{
    /** The families, by `model_type`. */
    private const FAMILIES = ['whisper' => Whisper::class];

    /** A window is taken for noise if it swings by fewer decibels than this, and the model expects no speech this much. */
    private const STEADY = 6.0;
    private const NO_SPEECH = 0.6;

    private readonly FeatureExtractor $extractor;
    private readonly SpeechConfig $config;
    private readonly Timestamps $timestamps;
    private readonly AudioEncoder $encoder;
    private readonly TransformerModel $decoder;
    private readonly WindowDecoder $windows;

    public function __construct(Repository $repository)
    {
    }
}
