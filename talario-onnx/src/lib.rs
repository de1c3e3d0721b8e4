//! Talario's importer of ONNX models.
